#include "analysis/noise.h"

#include <algorithm>

#include "analysis/pools.h"

namespace peakgate {
namespace {

constexpr Bytes kKiB = 1024;
constexpr Bytes kMiB = 1024 * kKiB;

/// How much more the largest of a phase's steps takes, and gives back, than the smallest.
Bytes unevenness_of_steps(const Phases& phases, const std::string& pool, const std::string& phase) {
  const std::vector<Reading>& readings = phases.trace().pools.at(pool);
  std::vector<Bytes> work;
  for (const std::size_t i : phases[phase].intervals) {
    if (i == 0 || !phases.trace().intervals[i].at_step_end) continue;
    work.push_back(readings[i].peak - std::max(readings[i].end, readings[i - 1].end));
  }
  return work.empty() ? 0 : std::ranges::max(work) - std::ranges::min(work);
}

}  // namespace

bool is_significant(const Finding& finding) {
  if (is_tensor_pool(finding.pool)) {
    return finding.bytes >= (finding.shape == Shape::kSpike ? 64 * kKiB : 1);
  }
  if (finding.pool == "heap") {
    if (is_growth(finding.shape)) return finding.bytes_per_step >= 64 && finding.bytes >= 2 * kKiB;
    return finding.bytes >= (finding.shape == Shape::kSpike ? kMiB : 64 * kKiB);
  }
  // A healthy allocator drifts by up to 100 KiB a step as it fragments.
  return finding.bytes >= 16 * kMiB &&
         (!is_growth(finding.shape) || finding.bytes_per_step >= 256 * kKiB);
}

bool is_python_drift(const Finding& finding, const Trace& trace,
                     const std::vector<Growth>& slopes) {
  if (!trace.is_python || finding.pool != "heap" || !is_growth(finding.shape)) return false;
  const bool is_slow = finding.bytes_per_step < 2 * kKiB && finding.bytes < kMiB;
  // A worker's short life is mostly warm-up, which takes its first few batches.
  const bool is_brief =
      finding.bytes < kMiB && static_cast<double>(finding.bytes) < 6 * finding.bytes_per_step;
  if (trace.role.duty != Duty::kTrainer) return is_slow || is_brief || finding.bytes < 64 * kKiB;
  if (finding.shape == Shape::kLeak) return is_slow || finding.bytes < 32 * kKiB;
  // A loader's iterator takes some KiB, and gives them back with each epoch.
  if (finding.bytes < 16 * kKiB) return true;
  const bool is_mostly_kept = std::ranges::any_of(slopes, [&](const Growth& kept) {
    return kept.shape == Shape::kLeak &&
           static_cast<double>(kept.bytes_per_step) * 1.5 >= finding.bytes_per_step;
  });
  return is_slow && (is_mostly_kept || (finding.is_freed_midway && !trace.sources.epochs.empty()));
}

bool is_garbage(const Finding& finding, const Phases& phases) {
  if (finding.pool != "heap" || !is_growth(finding.shape)) return false;
  // A phase with no steps has its slope by the main phase's.
  const std::int64_t own = phases[finding.phase].steps;
  const auto steps = static_cast<double>(own > 0 ? own : phases[phases.main()].steps);
  const auto garbage = static_cast<double>(phases.trace().garbage.in_levels());
  return garbage > 0 && finding.bytes_per_step * steps <= 1.5 * garbage;
}

bool is_echo_of_uneven_steps(const Finding& finding, const Phases& phases) {
  if (is_cause_pool(finding.pool) || !is_growth(finding.shape)) return false;
  Bytes unevenness = 0;
  for (const auto& [pool, readings] : phases.trace().pools) {
    if (!is_cause_pool(pool) || is_device_pool(pool) != is_device_pool(finding.pool)) continue;
    unevenness += unevenness_of_steps(phases, pool, finding.phase);
  }
  return finding.bytes <= 4 * unevenness;
}

void drop_echoes_of_accumulations(Shapes& shapes) {
  std::map<bool, Bytes> piled;  // On a device, and on the host.
  for (const Finding& growth : shapes.growth) {
    if (growth.shape == Shape::kAccumulation || growth.is_garbage)
      piled[is_device_pool(growth.pool)] += growth.bytes;
  }
  std::erase_if(shapes.findings, [&](const Finding& finding) {
    return finding.shape == Shape::kLeak && !is_cause_pool(finding.pool) &&
           finding.bytes <= 2 * piled[is_device_pool(finding.pool)];
  });
}

}  // namespace peakgate
