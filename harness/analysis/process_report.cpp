#include "analysis/process_report.h"

#include <algorithm>
#include <tuple>

#include "analysis/detect/detect.h"
#include "analysis/excuse/excuse.h"
#include "analysis/figures/profile.h"
#include "analysis/figures/summary.h"
#include "analysis/sites/site_growth.h"

namespace peakgate {
namespace {

Curve curve_of(const Trace& trace) {
  Curve curve;
  std::int64_t step = 0;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    step += interval.steps;
    if (interval.place == Interval::Place::kTeardown) continue;
    curve.marks.push_back({step, trace.epoch_of(i), trace.stretches[interval.stretch].phase});
    if (interval.phase == kUnmarkedPhase) curve.marks.back().phase = kUnmarkedPhase;
    for (const auto& [pool, readings] : trace.pools) curve.pools[pool].push_back(readings[i]);
  }
  return curve;
}

void drop_pools(Epochs& epochs, const auto& is_dropped) {
  for_each_place(epochs, [&](ByPool<Levels>& pools) { std::erase_if(pools, is_dropped); });
}

/// A baseline has no figure that is not gated. A pool that only adds a limit is shown if it grows,
/// and one that is not in bytes only by its findings.
void drop_idle_pools(ProcessReport& report) {
  const auto is_ungated = [](const auto& entry) { return !has_gated_levels(entry.first); };
  drop_pools(report.profile.epochs, is_ungated);
  drop_pools(report.profile.whole, is_ungated);
  const auto is_idle = [&](const auto& entry) {
    return pool_of(entry.first).unit == Unit::kCount ||
           (is_limited_pool(entry.first) &&
            std::ranges::count(report.shapes.findings, entry.first, &Finding::pool) == 0);
  };
  drop_pools(report.epochs, is_idle);
  std::erase_if(report.start, is_idle);
  std::erase_if(report.curve.pools, is_idle);
}

ByPool<Part> parts_of(const Trace& trace) {
  ByPool<Part> parts;
  for (const auto& [pool, readings] : trace.pools) {
    if (has_gated_levels(pool)) continue;
    parts[pool].peak = std::ranges::max(readings, {}, &Reading::peak).peak;
    if (trace.largest.contains(pool)) parts[pool].largest = trace.largest.at(pool);
  }
  return parts;
}

}  // namespace

Curve thinned(const Curve& curve) {
  constexpr std::size_t kMaxPoints = 2000;
  const std::size_t stride = (curve.marks.size() / kMaxPoints) + 1;
  Curve thin;
  for (std::size_t first = 0; first < curve.marks.size(); first += stride) {
    const std::size_t count = std::min(stride, curve.marks.size() - first);
    thin.marks.push_back(curve.marks[first + count - 1]);
    for (const auto& [pool, readings] : curve.pools) {
      const auto merged = std::span(readings).subspan(first, count);
      thin.pools[pool].push_back(merged.back());
      thin.pools[pool].back().peak = std::ranges::max(merged, {}, &Reading::peak).peak;
    }
  }
  return thin;
}

std::vector<Growth> accepted_growth(const Shapes& shapes) {
  std::vector<Growth> growth = shapes.drift;
  for (const Finding& finding : shapes.growth) {
    if (!finding.is_garbage()) growth.push_back(Growth::of(finding));
  }
  keep_steepest(growth);
  return growth;
}

void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!is_cause_pool(finding.pool), !is_growth(finding.shape), -finding.bytes);
  });
}

Shapes find_shapes(const Trace& trace) {
  Shapes detected = detect(trace);
  find_sites_behind(detected.findings, trace);
  Shapes shapes = excuse(std::move(detected), trace);
  for (std::vector<Finding>* list : {&shapes.findings, &shapes.excused}) {
    for (Finding& finding : *list) keep_telling_sites(finding.cause.sites);
  }
  return shapes;
}

ProcessReport analyse(const Trace& measured) {
  const Trace trace = without_imports(measured);
  ProcessReport report{.start = starting_levels(measured),
                       .epochs = summarize(measured),
                       .profile = {.role = trace.role.name,
                                   .epochs = summarize_for_gate(trace),
                                   .whole = summarize_whole(trace),
                                   .order = order_of_steps(trace),
                                   .mapped = trace.mapped,
                                   .peaks = compositions_of(measured)},
                       .shapes = find_shapes(trace),
                       .curve = thinned(curve_of(measured)),
                       .site_levels = site_levels(trace),
                       .sources = trace.sources,
                       .is_rank = trace.role.rank.has_value(),
                       .is_python = trace.is_python,
                       .garbage = trace.garbage,
                       .peak_steps = trace.peak_steps,
                       .parts = parts_of(trace),
                       .in_graphs = trace.in_graphs};
  drop_idle_pools(report);
  report.site_levels.push_back(import_sites(measured));
  report.profile.growth = accepted_growth(report.shapes);
  report.profile.leeway = leeway_in(trace, report.shapes);
  // A small leak's sites are ranked against these, since a warm-up gains more than it does.
  if (trace.is_python && trace.pools.contains(kHeapPool)) {
    std::vector<Finding> gain{
        {.shape = Shape::kPlateau, .pool = kHeapPool, .phase = main_phase(trace)}};
    find_sites_behind(gain, trace);
    report.site_levels.push_back({kHeapPool, gain[0].phase, 0, Measure::kGrowth, gain[0].cause});
  }
  report.profile.sites = site_figures(report);
  return report;
}

}  // namespace peakgate
