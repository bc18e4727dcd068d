#include "analysis/summary.h"

#include <algorithm>

#include "analysis/pools.h"

namespace peakgate {
namespace {

using Place = Interval::Place;

PhaseSummary& phase_in(EpochSummary& epoch, const std::string& name) {
  const auto found = std::ranges::find(epoch.phases, name, &PhaseSummary::name);
  return found != epoch.phases.end() ? *found : epoch.phases.emplace_back(PhaseSummary{name});
}

void include(Levels& levels, const Levels& interval, Place place) {
  levels.peak = std::max(levels.peak, interval.peak);
  if (place == Place::kInside) levels.end = interval.end;
}

/// The interval's own phase, and the one around its step if that is another.
std::vector<std::string> phases_of(const Trace& trace, const Interval& interval) {
  std::vector<std::string> names{trace.stretches[interval.stretch].phase};
  if (interval.phase != names[0]) names.push_back(interval.phase);
  if (interval.phase == kUnmarkedPhase) names.clear();
  std::erase(names, kUnmarkedPhase);
  return names;
}

std::vector<EpochSummary> summarize(const Trace& trace, bool for_gate) {
  const ByPool<Bytes> start = starting_levels(trace);
  // Python's first step imports and compiles. What a step needs shows again in the second.
  const auto first_step = static_cast<std::size_t>(
      std::ranges::find_if(trace.intervals, &Interval::at_step_end) - trace.intervals.begin());
  const bool warms_up = for_gate && trace.is_python && first_step < trace.intervals.size();
  std::vector<EpochSummary> epochs;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    epochs.resize(trace.epoch_of(i) + 1);
    EpochSummary& epoch = epochs.back();
    const std::vector<std::string> phases = phases_of(trace, interval);
    const bool is_gated_setup = for_gate && interval.phase == kSetupPhase;
    epoch.steps += interval.steps;
    for (const std::string& name : phases) {
      phase_in(epoch, name).steps += name == phases[0] ? interval.steps : 0;
    }
    for (const auto& [pool, readings] : trace.pools) {
      if ((is_gated_setup || interval.place == Place::kTeardown) && !is_tensor_pool(pool)) continue;
      const Bytes base = for_gate && is_judged_above_start(pool) ? start.at(pool) : 0;
      Levels levels{.peak = std::max<Bytes>(0, readings[i].peak - base),
                    .end = std::max<Bytes>(0, readings[i].end - base)};
      if (warms_up && i <= first_step && is_judged_above_start(pool)) levels = {};
      if (!is_gated_setup) include(epoch.pools[pool], levels, interval.place);
      for (const std::string& name : phases) {
        include(phase_in(epoch, name).pools[pool], levels, interval.place);
      }
    }
  }
  return epochs;
}

}  // namespace

const PhaseSummary* EpochSummary::find_phase(const std::string& name) const {
  const auto found = std::ranges::find(phases, name, &PhaseSummary::name);
  return found == phases.end() ? nullptr : &*found;
}

ByPool<Bytes> starting_levels(const Trace& trace) {
  ByPool<Bytes> levels;
  if (trace.intervals.empty()) return levels;
  const auto first_step = std::ranges::find_if(trace.intervals, &Interval::at_step_end);
  const std::size_t at = first_step != trace.intervals.end() ? first_step - trace.intervals.begin()
                                                             : trace.stretches.front().last - 1;
  for (const auto& [pool, readings] : trace.pools) levels[pool] = readings[at].end;
  return levels;
}

std::vector<EpochSummary> summarize(const Trace& trace) { return summarize(trace, false); }

std::vector<EpochSummary> summarize_for_gate(const Trace& trace) { return summarize(trace, true); }

std::string main_phase(const Trace& trace) {
  std::map<std::string, std::int64_t> steps;
  for (const Stretch& stretch : trace.stretches) {
    if (stretch.steps > 0 && stretch.phase != kSetupPhase) steps[stretch.phase] += stretch.steps;
  }
  if (steps.contains(kTrainPhase)) return kTrainPhase;
  const auto most =
      std::ranges::max_element(steps, {}, [](const auto& pair) { return pair.second; });
  return most == steps.end() ? "" : most->first;
}

}  // namespace peakgate
