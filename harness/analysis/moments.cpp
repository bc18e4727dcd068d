#include "analysis/moments.h"

namespace peakgate {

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
