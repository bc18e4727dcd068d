#include "analysis/forecast.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "analysis/figures/summary.h"
#include "analysis/pools.h"

namespace peakgate {
namespace {

/// The growth of one shape and phase in one kind of memory.
struct Trend {
  std::string pool;
  Shape shape = Shape::kNone;
  std::string phase;
  int epoch = 0;
  double slope = 0;
};

Bytes highest(const Trace& trace, const std::string& pool) {
  return trace.pools.contains(pool)
             ? std::ranges::max(trace.pools.at(pool), {}, &Reading::peak).peak
             : 0;
}

/// What a pool that follows others adds to their `slope`. What can be taken back adds nothing: the
/// pages of files, and a cache that is no graph's and has no growing tensors in it.
double slope_with(const Finding& symptom, double slope, const Trace& trace) {
  if (is_device_pool(symptom.pool)) {
    const auto graphs = trace.in_graphs.find(symptom.pool);
    const bool is_held = symptom.bytes_per_step <= 2 * slope ||
                         (graphs != trace.in_graphs.end() && graphs->second * 2 > symptom.bytes);
    return is_held ? std::max(slope, symptom.bytes_per_step) : slope;
  }
  const bool has_files = highest(trace, kMappedPool) * 4 > symptom.bytes;
  const bool speaks = symptom.pool == (has_files ? kPrivatePool : kRssPool);
  return speaks && symptom.bytes_per_step > 1.25 * slope ? symptom.bytes_per_step : slope;
}

/// All that counts against the capacity of the memory that `pool` stands for.
std::vector<Bytes> peaks_in(const Trace& trace, const std::string& pool) {
  std::vector<Bytes> peaks;
  peaks.reserve(trace.intervals.size());
  const auto at = [&](const std::string& name, std::size_t i) {
    return trace.pools.contains(name) ? trace.pools.at(name)[i] : Reading{};
  };
  const std::string reserved = reserved_pool(pool);
  const std::string other = other_pool(pool);
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    peaks.push_back(std::max(at(pool, i).peak, at(reserved, i).peak) + at(other, i).peak -
                    (pool == kRssPool ? at(kMappedPool, i).end : 0));
  }
  return peaks;
}

std::vector<Trend> trends_in(const std::vector<Finding>& findings, const Trace& trace) {
  std::map<std::tuple<std::string, Shape, std::string>, Trend> trends;
  // Causes come first.
  for (const Finding& finding : findings) {
    if (!is_growth(finding.shape)) continue;
    std::string pool = is_device_pool(finding.pool) ? device_of(finding.pool) : kRssPool;
    if (is_limited_pool(finding.pool)) pool = finding.pool;
    Trend& trend = trends
                       .try_emplace({pool, finding.shape, finding.phase},
                                    Trend{pool, finding.shape, finding.phase, finding.epoch})
                       .first->second;
    trend.slope = has_gated_growth(finding.pool) ? trend.slope + finding.bytes_per_step
                                                 : slope_with(finding, trend.slope, trace);
  }
  std::vector<Trend> all;
  all.reserve(trends.size());
  for (const auto& [key, trend] : trends) all.push_back(trend);
  // Each costs a pass over the trace, and only the soonest is shown.
  constexpr std::size_t kMost = 32;
  if (all.size() > kMost) {
    std::ranges::stable_sort(all, std::greater(), &Trend::slope);
    all.resize(kMost);
  }
  return all;
}

/// The most steps that `phase` has in any epoch.
std::int64_t epoch_length(const Trace& trace, const std::string& phase) {
  std::map<int, std::int64_t> by_epoch;
  std::int64_t most = 0;
  for (const Stretch& stretch : trace.stretches) {
    if (stretch.phase == phase) most = std::max(most, by_epoch[stretch.epoch] += stretch.steps);
  }
  return most;
}

Bytes whole(double number) { return std::llround(std::clamp(number, -0x1p62, 0x1p62)); }

class Forecaster {
 public:
  Forecaster(const Trace& trace, const Trend& trend, const Capacity& capacity,
             std::optional<std::int64_t> real_epoch_steps, Bytes others)
      : trace_(trace), trend_(trend), others_(others) {
    const std::string main = main_phase(trace);
    // A leak from a phase with no steps was measured against the main phase's.
    const bool has_steps = epoch_length(trace, trend.phase) > 0;
    line_ = {.pool = trend.pool,
             .process = trace.role.name,
             .shape = trend.shape,
             .phase = has_steps ? trend.phase : main,
             .capacity = capacity,
             .bytes_per_step = trend.slope};
    measured_length_ = epoch_length(trace, line_.phase);
    if (line_.phase == main) line_.epoch_steps = real_epoch_steps;
    is_once_an_epoch_ = !has_steps;
  }

  Forecast of_leak() {
    line_.start = fit_start([](std::size_t /*interval*/) { return true; });
    if (!line_.epoch_steps && trace_.stretches.back().epoch > 0)
      line_.epoch_steps = measured_length_;
    if (is_once_an_epoch_ && line_.epoch_steps) {
      line_.bytes_per_step *=
          static_cast<double>(measured_length_) / static_cast<double>(*line_.epoch_steps);
    }
    end_at(first_step_over_capacity());
    const std::int64_t length = line_.epoch_steps.value_or(line_.steps);
    const std::int64_t epoch =
        std::min<std::int64_t>((line_.steps - 1) / length, std::numeric_limits<int>::max());
    line_.runs_out = {static_cast<int>(epoch), line_.phase, (line_.steps - 1) % length};
    return line_;
  }

  Forecast of_accumulation() {
    // Only its first epoch: resident memory stays high afterwards, and shows no slope.
    line_.start = fit_start([&](std::size_t i) {
      return trace_.epoch_of(i) == trend_.epoch && trace_.intervals[i].phase == line_.phase;
    });
    const std::int64_t length = line_.epoch_steps.value_or(measured_length_);
    line_.epoch_steps = length;
    end_at(std::min(first_step_over_capacity(), length));
    if (line_.peak > line_.capacity.bytes) {
      line_.runs_out = {trend_.epoch, line_.phase, line_.steps - 1};
    } else {
      add_rest_of_epoch(length);
    }
    return line_;
  }

 private:
  /// The lowest line of the trend's slope that no peak in the later half of the steps is above.
  template <typename Counts>
  [[nodiscard]] Bytes fit_start(Counts counts) const {
    std::vector<std::pair<std::int64_t, Bytes>> peaks;
    std::int64_t steps = 0;
    for (std::size_t i = 0; i < trace_.intervals.size(); ++i) {
      const Interval& interval = trace_.intervals[i];
      if (!counts(i) || interval.place == Interval::Place::kTeardown) continue;
      const bool is_own = trace_.stretches[interval.stretch].phase == line_.phase;
      if (is_own) steps += interval.steps;
      // A run that was cut short ends inside a step that is not counted yet.
      const bool is_unfinished =
          i + 1 == trace_.intervals.size() && is_own && !interval.at_step_end;
      peaks.emplace_back(steps + (is_unfinished ? 1 : 0), peaks_[i]);
    }
    Bytes start = std::numeric_limits<Bytes>::min();
    for (const auto& [step, peak] : peaks) {
      if (step * 2 < steps) continue;
      start = std::max(start, peak - whole(trend_.slope * static_cast<double>(step)));
    }
    return peaks.empty() ? others_ : start + others_;
  }

  [[nodiscard]] std::int64_t first_step_over_capacity() const {
    const auto room = static_cast<double>(line_.capacity.bytes - line_.start);
    return std::max<std::int64_t>(1, whole(std::floor(room / line_.bytes_per_step)) + 1);
  }

  void end_at(std::int64_t steps) {
    line_.steps = steps;
    line_.peak = line_.start + whole(line_.bytes_per_step * static_cast<double>(steps));
  }

  /// The pile is still there for validation and the epoch's end, which may need more than a step.
  void add_rest_of_epoch(std::int64_t length) {
    const double pile = trend_.slope * static_cast<double>(measured_length_);
    const Bytes measured_top = line_.start + whole(pile);
    const Bytes top = line_.peak;
    bool has_begun = false;
    for (std::size_t i = 0; i < trace_.intervals.size(); ++i) {
      const Interval& interval = trace_.intervals[i];
      if (trace_.epoch_of(i) != trend_.epoch || interval.place != Interval::Place::kInside)
        continue;
      has_begun |= interval.phase == line_.phase;
      auto extra = static_cast<double>(peaks_[i] + others_ - measured_top);
      // An extra of about the pile's size is taken to be a copy of it, as torch.stack makes.
      if (extra >= pile / 2 && extra <= pile * 1.5) {
        extra *= static_cast<double>(length) / static_cast<double>(measured_length_);
      }
      if (!has_begun || top + whole(extra) <= line_.peak) continue;
      line_.peak = top + whole(extra);
      if (line_.peak > line_.capacity.bytes) line_.runs_out = {trend_.epoch, interval.phase, 0};
    }
  }

  const Trace& trace_;
  const Trend& trend_;
  Bytes others_;
  std::vector<Bytes> peaks_ = peaks_in(trace_, trend_.pool);
  Forecast line_;
  std::int64_t measured_length_ = 0;
  bool is_once_an_epoch_ = false;
};

}  // namespace

std::vector<Forecast> forecast(const Trace& trace, const std::vector<Finding>& findings,
                               const ForecastInputs& inputs, Bytes others) {
  std::vector<Forecast> forecasts;
  for (const Trend& trend : trends_in(findings, trace)) {
    const bool is_host = trend.pool == kRssPool;
    std::optional<Capacity> capacity = is_host ? inputs.host : std::nullopt;
    if (inputs.devices.contains(trend.pool)) capacity = inputs.devices.at(trend.pool);
    if (trace.capacities.contains(trend.pool))
      capacity = {trace.capacities.at(trend.pool),
                  trend.pool == kSharedPool ? "/dev/shm" : "ulimit -n"};
    if (!capacity || capacity->bytes <= 0 || !trace.pools.contains(trend.pool) || trend.slope <= 0)
      continue;
    Forecaster forecaster(trace, trend, *capacity, inputs.epoch_steps, is_host ? others : 0);
    forecasts.push_back(trend.shape == Shape::kLeak ? forecaster.of_leak()
                                                    : forecaster.of_accumulation());
  }
  std::ranges::stable_sort(forecasts, {}, [](const Forecast& forecast) {
    const Moment moment = forecast.runs_out.value_or(Moment{});
    return std::tuple(!forecast.runs_out, moment.epoch, forecast.steps);
  });
  return forecasts;
}

}  // namespace peakgate
