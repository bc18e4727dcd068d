#include "analysis/shapes.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/phase_shapes.h"
#include "analysis/pools.h"
#include "analysis/step_series.h"
#include "analysis/summary.h"

namespace peakgate {
namespace {

constexpr Bytes kKiB = 1024;
constexpr Bytes kMiB = 1024 * kKiB;

/// Below these sizes a shape is the pool's own noise, or too small to matter.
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

/// Two views of one series agree on what is there. Blocks are the surer view, so bytes replace them
/// only when they show much more.
std::optional<Finding> surer(std::optional<Finding> by_blocks, std::optional<Finding> by_bytes) {
  if (by_blocks && !is_significant(*by_blocks)) by_blocks.reset();
  if (by_bytes && !is_significant(*by_bytes)) by_bytes.reset();
  const bool bytes_show_more =
      !by_blocks || (by_bytes && by_bytes->bytes_per_step > 2 * by_blocks->bytes_per_step);
  return bytes_show_more ? by_bytes : by_blocks;
}

/// A healthy interpreter fills its caches for thousands of steps, and now and then empties one.
bool is_python_drift(const Finding& finding, const Trace& trace,
                     const std::vector<Growth>& slopes) {
  if (!trace.is_python || finding.pool != "heap" || !is_growth(finding.shape)) return false;
  const bool is_slow = finding.bytes_per_step < 2 * kKiB && finding.bytes < kMiB;
  // A worker's short life is mostly warm-up.
  if (trace.role.duty != Duty::kTrainer) return is_slow || finding.bytes < 64 * kKiB;
  if (finding.shape == Shape::kLeak) return is_slow || finding.bytes < 32 * kKiB;
  // A loader's iterator takes some KiB, and gives them back with each epoch.
  if (finding.bytes < 16 * kKiB) return true;
  const bool is_mostly_kept = std::ranges::any_of(slopes, [&](const Growth& kept) {
    return kept.shape == Shape::kLeak && kept.phase == finding.phase &&
           static_cast<double>(kept.bytes_per_step) * 1.5 >= finding.bytes_per_step;
  });
  const bool is_collected = finding.is_freed_midway && !trace.sources.epochs.empty();
  return (is_slow && is_mostly_kept) || (is_collected && finding.bytes < kMiB);
}

std::set<std::string> phases_with_steps(const Trace& trace) {
  std::set<std::string> phases;
  for (const Stretch& stretch : trace.stretches) {
    if (stretch.steps > 0 && stretch.phase != kSetupPhase) phases.insert(stretch.phase);
  }
  return phases;
}

std::vector<Growth> heap_drift(const Trace& trace) {
  std::vector<Growth> drift;
  for (const std::string& phase : phases_with_steps(trace)) {
    const StepSeries series(trace, "heap", phase, StepSeries::Watch::kBlocks);
    for (const std::optional<Finding>& slope : {series.drift(), series.usual_gain()}) {
      if (slope) drift.push_back(Growth::of(*slope));
    }
  }
  return drift;
}

std::vector<Finding> find_along_steps(const Trace& trace, const std::string& pool) {
  const std::string main = main_phase(trace);
  std::vector<Finding> findings;
  std::optional<Finding> leak_between_steps;
  std::optional<Finding> plateau;
  for (const std::string& phase : phases_with_steps(trace)) {
    const StepSeries blocks(trace, pool, phase, StepSeries::Watch::kBlocks);
    const StepSeries bytes(trace, pool, phase, StepSeries::Watch::kBytes);
    if (auto leak = surer(blocks.own_leak(), bytes.own_leak())) findings.push_back(*leak);
    std::optional<Finding> pile = surer(blocks.accumulation(), bytes.accumulation());
    if (!pile && !blocks.has_lone_release()) {
      pile = surer(StepSeries(trace, pool, phase, StepSeries::Watch::kFewestBlocks).accumulation(),
                   {});
    }
    if (pile) {
      pile->is_contained = pile->is_contained && phase != main;
      findings.push_back(*pile);
    }
    if (phase != main) continue;
    leak_between_steps = surer(blocks.any_leak(), bytes.any_leak());
    plateau = surer(blocks.plateau(), is_tensor_pool(pool) ? std::nullopt : bytes.plateau());
  }
  if (std::ranges::count(findings, Shape::kLeak, &Finding::shape) > 0) return findings;
  if (leak_between_steps) {
    const std::string keeper = phase_that_keeps_most(trace, pool);
    if (!keeper.empty()) leak_between_steps->phase = keeper;
    findings.push_back(*leak_between_steps);
  } else if (plateau) {
    findings.push_back(*plateau);
  }
  return findings;
}

/// The same memory often makes two shapes; the one that says more stands for both.
bool is_explained_by(const Finding& finding, const Finding& other) {
  if (other.bytes * 2 < finding.bytes) return false;
  const bool same_phase = finding.phase == other.phase;
  switch (finding.shape) {
    case Shape::kCarryOver:
      return same_phase && is_growth(other.shape) && !other.is_carried_over;
    case Shape::kPlateau:
      return other.shape == Shape::kCarryOver;
    case Shape::kSpike:
      // What comes between steps usually comes after the last one too.
      if (finding.phase == kUnmarkedPhase && other.phase == kBetweenStepsPhase) {
        return other.shape == Shape::kSpike;
      }
      return is_growth(other.shape) && !other.is_contained && same_phase;
    default:
      return false;
  }
}

std::vector<Finding> find_in_pool(const Trace& trace, const std::string& pool) {
  std::vector<Finding> found = find_along_steps(trace, pool);
  const std::string main = main_phase(trace);
  for (const Finding& carry_over : find_carry_overs(trace, pool)) {
    // A side phase's pile that the main phase pays for is above all a carry-over. So is what looks
    // like a leak only because the run ended before that phase came round again.
    const bool is_paid_by_main = carry_over.phase != main && carry_over.held_through == main;
    const bool came_once =
        std::ranges::count(trace.stretches, carry_over.phase, &Stretch::phase) == 1;
    for (Finding& pile : found) {
      const bool is_pile =
          pile.shape == Shape::kAccumulation || (pile.shape == Shape::kLeak && came_once);
      if (!is_paid_by_main || !is_pile || pile.phase != carry_over.phase) continue;
      pile.shape = Shape::kAccumulation;
      pile.is_carried_over = true;
    }
    if (is_significant(carry_over)) found.push_back(carry_over);
  }
  std::ranges::copy_if(find_spikes(trace, pool), std::back_inserter(found), is_significant);
  return found;
}

/// An allocator keeps the pages of a pile that has been freed, which then looks like a leak.
void drop_echoes_of_accumulations(Shapes& shapes) {
  std::map<bool, Bytes> piled;  // On a device, and on the host.
  for (const Finding& growth : shapes.growth) {
    if (growth.shape == Shape::kAccumulation) piled[is_device_pool(growth.pool)] += growth.bytes;
  }
  std::erase_if(shapes.findings, [&](const Finding& finding) {
    return finding.shape == Shape::kLeak && !is_cause_pool(finding.pool) &&
           finding.bytes <= 2 * piled[is_device_pool(finding.pool)];
  });
}

/// How much more the largest of a phase's steps takes, and gives back, than the smallest.
Bytes unevenness_of_steps(const Trace& trace, const std::string& pool, const std::string& phase) {
  std::vector<Bytes> work;
  for (std::size_t i = 1; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    if (!interval.at_step_end || trace.stretches[interval.stretch].phase != phase) continue;
    const std::vector<Reading>& readings = trace.pools.at(pool);
    work.push_back(readings[i].peak - std::max(readings[i].end, readings[i - 1].end));
  }
  return work.empty() ? 0 : std::ranges::max(work) - std::ranges::min(work);
}

/// Steps of different sizes leave holes that the next does not fit. An allocator's pages then rise
/// and fall at random, by up to three times that difference.
bool is_echo_of_uneven_steps(const Finding& finding, const Trace& trace) {
  if (is_cause_pool(finding.pool) || !is_growth(finding.shape)) return false;
  Bytes unevenness = 0;
  for (const auto& [pool, readings] : trace.pools) {
    if (!is_cause_pool(pool) || is_device_pool(pool) != is_device_pool(finding.pool)) continue;
    unevenness += unevenness_of_steps(trace, pool, finding.phase);
  }
  return finding.bytes <= 4 * unevenness;
}

}  // namespace

Shapes find_shapes(const Trace& trace) {
  Shapes shapes;
  if (trace.is_python && trace.pools.contains("heap")) shapes.drift = heap_drift(trace);
  for (const auto& [pool, readings] : trace.pools) {
    std::vector<Finding> found = find_in_pool(trace, pool);
    std::erase_if(found, [&](const Finding& one) { return is_echo_of_uneven_steps(one, trace); });
    std::vector<Growth> slopes = shapes.drift;
    std::ranges::transform(found, std::back_inserter(slopes), Growth::of);
    for (Finding& finding : found) finding.is_drift = is_python_drift(finding, trace, slopes);
    for (const Finding& finding : found) {
      if (is_growth(finding.shape) && is_cause_pool(pool)) shapes.growth.push_back(finding);
      const bool is_explained = std::ranges::any_of(
          found, [&](const Finding& other) { return is_explained_by(finding, other); });
      if (finding.is_contained || finding.is_carried_over || finding.is_drift) continue;
      if (!is_explained) shapes.findings.push_back(finding);
    }
  }
  drop_echoes_of_accumulations(shapes);
  sort_findings(shapes.findings);
  return shapes;
}

void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!is_cause_pool(finding.pool), !is_growth(finding.shape), -finding.bytes);
  });
}

}  // namespace peakgate
