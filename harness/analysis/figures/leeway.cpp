// Reads from a trace how far its figures turn on chance.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/figures/profile.h"
#include "analysis/pools.h"

namespace peakgate {
namespace {

/// The steps of each phase, less the first of each visit, which also does what came before it.
std::map<std::string, std::vector<std::size_t>> usual_steps(const Trace& trace) {
  std::map<std::string, std::vector<std::size_t>> steps;
  for (std::size_t i = 1; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    const Interval& before = trace.intervals[i - 1];
    if (interval.at_step_end && before.stretch == interval.stretch) {
      steps[trace.stretches[interval.stretch].phase].push_back(i);
    }
  }
  return steps;
}

/// One step that stands out is an event, and no measure of the batches.
Bytes range_of(std::vector<Bytes> sizes) {
  if (sizes.size() < 3) return 0;
  std::ranges::sort(sizes);
  return sizes[sizes.size() - 2] - sizes.front();
}

Bytes usual_batch(const Trace& trace, const std::vector<Reading>& readings) {
  std::vector<Bytes> batches{0};
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (trace.intervals[i].at_step_end) batches.push_back(readings[i].newborn);
  }
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

}  // namespace

ByPool<Leeway> leeway_in(const Trace& trace, const Shapes& shapes) {
  ByPool<Leeway> all;
  const auto steps_by_phase = usual_steps(trace);
  for (const auto& [pool, readings] : trace.pools) {
    if (!is_cause_pool(pool)) continue;
    Leeway& leeway = all[pool];
    for (const std::vector<std::size_t>& steps : steps_by_phase | std::views::values) {
      std::vector<Bytes> leftovers;
      std::vector<Bytes> works;
      for (const std::size_t i : steps) {
        leftovers.push_back(readings[i].newborn);
        works.push_back(readings[i].peak - readings[i - 1].end);
      }
      leeway.leftover = std::max(leeway.leftover, range_of(leftovers));
      leeway.work = std::max(leeway.work, range_of(works));
    }
    leeway.in_flight = usual_batch(trace, readings) * trace.role.prefetch;
    if (pool == kHeapPool) leeway.garbage = trace.garbage.sure;
  }
  for (const Finding& finding : shapes.findings) {
    if (finding.shape == Shape::kPlateau && all.contains(finding.pool))
      all[finding.pool].warm_up = finding.bytes;
  }
  return all;
}

std::string order_of_steps(const Trace& trace) {
  constexpr std::size_t kFewSizes = 4;
  constexpr std::size_t kDigested = 32;
  const std::vector<std::size_t> steps = usual_steps(trace)[main_phase(trace)];
  std::set<Bytes> sizes;
  std::uint64_t digest = 0;
  Bytes before = 0;
  for (const std::size_t i : steps | std::views::take(kDigested)) {
    const Bytes work = trace.intervals[i].tensor_work;
    sizes.insert(work);
    // Only the ups and downs, since a regression changes the sizes and not their order.
    digest = (digest << 2U) | (work > before ? 1U : 0U) | (work < before ? 2U : 0U);
    before = work;
  }
  return sizes.size() > kFewSizes ? fmt::format("{:016x}", digest) : "";
}

}  // namespace peakgate
