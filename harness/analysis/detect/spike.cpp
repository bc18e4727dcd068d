#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/detect/detect.h"
#include "analysis/figures/summary.h"

namespace peakgate {
namespace {

constexpr Threshold kUsualShare{90,
                                "A usual step has the peak that {n}% of the steps stay under, so "
                                "that a rare large step is a spike too."};
constexpr Threshold kLeastExcess{
    50, "A spike adds {n}% of that peak or more; less does not decide what a job needs."};
constexpr std::array kThresholds{kUsualShare, kLeastExcess};

/// The first step is left out.
std::optional<Bytes> usual_step_peak(const Trace& trace, const std::string& pool) {
  const std::string main = main_phase(trace);
  std::vector<Bytes> peaks;
  Bytes peak = 0;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    if (trace.stretches[trace.intervals[i].stretch].phase != main) continue;
    peak = std::max(peak, trace.pools.at(pool)[i].peak);
    if (trace.intervals[i].at_step_end) peaks.push_back(std::exchange(peak, 0));
  }
  if (peaks.size() < 2) return std::nullopt;
  peaks.erase(peaks.begin());
  std::ranges::sort(peaks);
  return peaks[(peaks.size() - 1) * kUsualShare.value / 100];
}

}  // namespace

const Rule kSpikeRule{"spike", "A phase takes, and gives back, much more than a usual step.", R"(
It is measured above the main phase's usual step, and above the levels before and after the phase.
Each phase has at most one, its largest. The first step and the teardown have none.)",
                      kThresholds};

std::vector<Finding> find_spikes(const Trace& trace, const std::string& pool) {
  const std::optional<Bytes> usual = usual_step_peak(trace, pool);
  if (!usual) return {};
  const std::vector<Reading>& readings = trace.pools.at(pool);
  const Bytes base = is_judged_above_start(pool) ? starting_levels(trace).at(pool) : 0;
  const auto first_step = static_cast<std::size_t>(
      std::ranges::find_if(trace.intervals, &Interval::at_step_end) - trace.intervals.begin());

  std::map<std::string, Finding> largest;
  for (const Stretch& stretch : trace.stretches) {
    const std::size_t first = std::max(stretch.first, first_step + 1);
    if (first >= stretch.last) continue;
    const Bytes around =
        std::max({*usual, readings[first - 1].end, readings[trace.end_of(stretch) - 1].end});
    for (std::size_t i = first; i < stretch.last; ++i) {
      const Interval& interval = trace.intervals[i];
      const Bytes excess = readings[i].peak - around;
      if (interval.place == Interval::Place::kTeardown) continue;
      if (excess <= 0 || excess * (100 / kLeastExcess.value) < *usual - base) continue;
      const std::string& phase = interval.phase == kUnmarkedPhase ? interval.phase : stretch.phase;
      if (excess <= largest[phase].bytes) continue;
      largest[phase] = {.shape = Shape::kSpike,
                        .pool = pool,
                        .process = trace.role.name,
                        .epoch = stretch.epoch,
                        .phase = phase,
                        .bytes = excess};
    }
  }
  const auto findings = largest | std::views::values;
  return {findings.begin(), findings.end()};
}

}  // namespace peakgate
