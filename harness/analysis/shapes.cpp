#include "analysis/shapes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/epoch_leak.h"
#include "analysis/noise.h"
#include "analysis/phase_shapes.h"
#include "analysis/pools.h"
#include "analysis/step_series.h"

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

std::vector<Growth> heap_drift(const Phases& phases) {
  const Trace& trace = phases.trace();
  std::vector<Growth> drift;
  for (const std::string& phase : phases.with_steps()) {
    const StepSeries series(phases, "heap", phase, StepSeries::Watch::kBlocks);
    for (const std::optional<Finding>& slope : {series.drift(), series.usual_gain()}) {
      if (!slope) continue;
      Finding kept = *slope;
      kept.bytes_per_step -=
          static_cast<double>(trace.garbage.in_levels()) / static_cast<double>(series.steps());
      if (kept.bytes_per_step > 0) drift.push_back(Growth::of(kept));
    }
  }
  return drift;
}

std::vector<Finding> find_along_steps(const Phases& phases, const std::string& pool) {
  const Trace& trace = phases.trace();
  const std::string& main = phases.main();
  std::vector<Finding> findings;
  std::optional<Finding> leak_between_steps;
  std::optional<Finding> plateau;
  for (const std::string& phase : phases.with_steps()) {
    const StepSeries blocks(phases, pool, phase, StepSeries::Watch::kBlocks);
    const StepSeries bytes(phases, pool, phase, StepSeries::Watch::kBytes);
    if (auto leak = surer(blocks.own_leak(), bytes.own_leak())) findings.push_back(*leak);
    std::optional<Finding> pile = surer(blocks.accumulation(), bytes.accumulation());
    if (!pile && !blocks.has_lone_release()) {
      pile = surer(StepSeries(phases, pool, phase, StepSeries::Watch::kFewestBlocks).accumulation(),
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
  if (std::ranges::count(findings, Shape::kLeak, &Finding::shape) > 0) {
    add_leak_of_epochs(findings, trace, pool);
    return findings;
  }
  if (leak_between_steps) {
    const std::string keeper = phase_that_keeps_most(trace, pool);
    if (!keeper.empty()) leak_between_steps->phase = keeper;
    findings.push_back(*leak_between_steps);
  } else if (plateau) {
    findings.push_back(*plateau);
  }
  return findings;
}

using ByPhase = std::map<std::string, std::vector<Finding>>;

/// The same memory often makes two shapes; the one that says more stands for both.
bool is_explained(const Finding& finding, const ByPhase& found) {
  const auto in = [&](const std::string& phase, auto explains) {
    return found.contains(phase) && std::ranges::any_of(found.at(phase), [&](const Finding& other) {
             return other.bytes * 2 >= finding.bytes && explains(other);
           });
  };
  const auto has = [](Shape shape) {
    return [=](const Finding& other) { return other.shape == shape; };
  };
  switch (finding.shape) {
    case Shape::kCarryOver:
      return in(finding.phase, [](const Finding& other) {
        return is_growth(other.shape) && !other.is_carried_over;
      });
    case Shape::kPlateau:
      return std::ranges::any_of(
          found, [&](const auto& pair) { return in(pair.first, has(Shape::kCarryOver)); });
    case Shape::kSpike:
      // What comes between steps usually comes after the last one too.
      if (finding.phase == kUnmarkedPhase && in(kBetweenStepsPhase, has(Shape::kSpike)))
        return true;
      return in(finding.phase,
                [](const Finding& other) { return is_growth(other.shape) && !other.is_contained; });
    default:
      return false;
  }
}

ByPhase find_in_pool(const Phases& phases, const std::string& pool) {
  ByPhase found;
  const auto add = [&](const Finding& finding) { found[finding.phase].push_back(finding); };
  std::ranges::for_each(find_along_steps(phases, pool), add);
  for (const Finding& carry_over : find_carry_overs(phases.trace(), pool)) {
    // A side phase's pile that the main phase pays for is above all a carry-over. So is what looks
    // like a leak only because the run ended before that phase came round again.
    const bool is_paid_by_main =
        carry_over.phase != phases.main() && carry_over.held_through == phases.main();
    const bool came_once = phases[carry_over.phase].stretches.size() == 1;
    for (Finding& pile : found[carry_over.phase]) {
      const bool is_pile =
          pile.shape == Shape::kAccumulation || (pile.shape == Shape::kLeak && came_once);
      if (!is_paid_by_main || !is_pile) continue;
      pile.shape = Shape::kAccumulation;
      pile.is_carried_over = true;
    }
    if (is_significant(carry_over)) add(carry_over);
  }
  for (const Finding& spike : find_spikes(phases.trace(), pool)) {
    if (is_significant(spike)) add(spike);
  }
  return found;
}

void mark_noise(std::vector<Finding>& of_phase, const Phases& phases, std::vector<Growth> slopes) {
  std::erase_if(of_phase, [&](const Finding& one) { return is_echo_of_uneven_steps(one, phases); });
  std::ranges::transform(of_phase, std::back_inserter(slopes), Growth::of);
  for (Finding& finding : of_phase) {
    finding.is_drift = is_python_drift(finding, phases.trace(), slopes);
    finding.is_garbage = is_garbage(finding, phases);
  }
}

}  // namespace

Shapes find_shapes(const Trace& trace) {
  const Phases phases(trace);
  Shapes shapes;
  if (trace.is_python && trace.pools.contains("heap")) shapes.drift = heap_drift(phases);
  std::map<std::string, std::vector<Growth>> drift;
  for (const Growth& slope : shapes.drift) drift[slope.phase].push_back(slope);
  for (const auto& [pool, readings] : trace.pools) {
    ByPhase found = find_in_pool(phases, pool);
    for (auto& [phase, of_phase] : found) mark_noise(of_phase, phases, drift[phase]);
    for (const auto& [phase, of_phase] : found) {
      for (const Finding& finding : of_phase) {
        if (is_growth(finding.shape) && is_cause_pool(pool)) shapes.growth.push_back(finding);
        const bool is_quiet = finding.is_contained || finding.is_carried_over || finding.is_drift ||
                              finding.is_garbage;
        if (!is_quiet && !is_explained(finding, found)) shapes.findings.push_back(finding);
      }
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
