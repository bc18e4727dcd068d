#include "analysis/shapes.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/noise.h"
#include "analysis/phase_shapes.h"
#include "analysis/pools.h"
#include "analysis/step_series.h"
#include "analysis/summary.h"

namespace peakgate {
namespace {

/// Two views of one series agree on what is there. Blocks are the surer view, so bytes replace them
/// only when they show much more.
std::optional<Finding> surer(std::optional<Finding> by_blocks, std::optional<Finding> by_bytes) {
  if (by_blocks && !is_significant(*by_blocks)) by_blocks.reset();
  if (by_bytes && !is_significant(*by_bytes)) by_bytes.reset();
  const bool bytes_show_more =
      !by_blocks || (by_bytes && by_bytes->bytes_per_step > 2 * by_blocks->bytes_per_step);
  return bytes_show_more ? by_bytes : by_blocks;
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

}  // namespace

Shapes find_shapes(const Trace& trace) {
  Shapes shapes;
  if (trace.is_python && trace.pools.contains("heap")) shapes.drift = heap_drift(trace);
  for (const auto& [pool, readings] : trace.pools) {
    std::vector<Finding> found = find_in_pool(trace, pool);
    std::erase_if(found, [&](const Finding& one) {
      return is_echo_of_uneven_steps(one, trace) || is_small_garbage(one, trace);
    });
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
