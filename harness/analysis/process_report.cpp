#include "analysis/process_report.h"

#include <algorithm>

namespace peakgate {
namespace {

Curve thin(const Trace& trace) {
  constexpr std::size_t kMaxPoints = 2000;
  const std::size_t stride = (trace.intervals.size() / kMaxPoints) + 1;
  Curve curve;
  std::int64_t step = 0;
  std::size_t taken = 0;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    step += interval.steps;
    if (interval.place == Interval::Place::kTeardown) continue;
    const bool begins_point = taken++ % stride == 0;
    if (begins_point) curve.marks.emplace_back();
    curve.marks.back() = {step, trace.epoch_of(i), trace.stretches[interval.stretch].phase};
    if (interval.phase == kUnmarkedPhase) curve.marks.back().phase = kUnmarkedPhase;
    for (const auto& [pool, readings] : trace.pools) {
      std::vector<Reading>& points = curve.pools[pool];
      if (begins_point) points.emplace_back();
      const Bytes peak = std::max(points.back().peak, readings[i].peak);
      points.back() = readings[i];
      points.back().peak = peak;
    }
  }
  return curve;
}

}  // namespace

ProcessReport analyse(const Trace& trace) {
  ProcessReport report{.start = starting_levels(trace),
                       .epochs = summarize(trace),
                       .profile = {.role = trace.role, .epochs = summarize_for_gate(trace)},
                       .shapes = find_shapes(trace),
                       .curve = thin(trace)};
  for (const Finding& finding : report.shapes.growth) {
    report.profile.growth.push_back(Growth::of(finding));
  }
  return report;
}

}  // namespace peakgate
