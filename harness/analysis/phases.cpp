#include "analysis/phases.h"

#include <algorithm>
#include <functional>

#include "analysis/figures/summary.h"

namespace peakgate {
namespace {

Phases::Levels look_ahead(const Trace& trace, const std::vector<Reading>& readings, auto level) {
  Phases::Levels lowest(readings.size());
  for (std::size_t i = readings.size(); i-- > 1;) {
    if (trace.epoch_of(i - 1) != trace.epoch_of(i)) continue;
    lowest[i - 1] = lowest[i];
    if (shows_releases(trace.intervals[i]))
      lowest[i - 1] = std::min(std::invoke(level, readings[i]), lowest[i].value_or(INT64_MAX));
  }
  return lowest;
}

}  // namespace

Phases::Phases(const Trace& trace) : trace_(trace), main_(main_phase(trace)) {
  for (std::size_t i = 0; i < trace.stretches.size(); ++i) {
    const Stretch& stretch = trace.stretches[i];
    Phase& phase = phases_[stretch.phase];
    phase.stretches.push_back(i);
    phase.steps += stretch.steps;
    for (std::size_t j = stretch.first; j < stretch.last; ++j) phase.intervals.push_back(j);
  }
  for (const auto& [pool, readings] : trace.pools) {
    lowest_ahead_[{pool, true}] = look_ahead(trace, readings, &Reading::uncollected);
    lowest_ahead_[{pool, false}] = look_ahead(trace, readings, &Reading::blocks);
  }
}

const Phases::Phase& Phases::operator[](const std::string& name) const {
  static const Phase none;
  const auto found = phases_.find(name);
  return found == phases_.end() ? none : found->second;
}

std::vector<std::string> Phases::with_steps() const {
  std::vector<std::string> names;
  for (const auto& [name, phase] : phases_) {
    if (phase.steps > 0 && name != kSetupPhase) names.push_back(name);
  }
  return names;
}

const Phases::Levels& Phases::lowest_ahead(const std::string& pool, bool in_bytes) const {
  return lowest_ahead_.at({pool, in_bytes});
}

Moment moment_of(const Trace& trace, std::size_t interval) {
  const Stretch& stretch = trace.stretches[trace.intervals[interval].stretch];
  Moment moment{.epoch = stretch.epoch, .phase = stretch.phase};
  for (std::size_t i = interval + 1; i-- > 0;) {
    if (trace.epoch_of(i) != stretch.epoch) break;
    const Interval& earlier = trace.intervals[i];
    if (trace.stretches[earlier.stretch].phase == stretch.phase) moment.step += earlier.steps;
  }
  if (trace.intervals[interval].at_step_end) --moment.step;
  return moment;
}

ByPool<Held> live_after(const Trace& trace, std::size_t interval) {
  ByPool<Held> live;
  for (const auto& [pool, readings] : trace.pools) {
    live[pool] = {.bytes = readings[interval].end, .blocks = readings[interval].blocks};
  }
  return live;
}

}  // namespace peakgate
