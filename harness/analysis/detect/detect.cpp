#include "analysis/detect/detect.h"

#include <algorithm>
#include <ranges>

namespace peakgate {
namespace {

using Watch = StepSeries::Watch;

/// The shapes of one pool.
class Detector {
 public:
  Detector(const Phases& phases, const std::string& pool) : phases_(phases), pool_(pool) {}

  void add_to(Shapes& shapes) {
    std::map<std::string, std::vector<Finding>> by_phase;
    const auto add = [&](const Finding& finding) { by_phase[finding.phase].push_back(finding); };
    std::ranges::for_each(along_steps(), add);
    for (const Finding& carry_over : find_carry_overs(phases_.trace(), pool_)) {
      mark_piles_behind(carry_over, by_phase[carry_over.phase]);
      if (is_above_noise(carry_over)) add(carry_over);
    }
    for (const Finding& spike : find_spikes(phases_.trace(), pool_)) {
      if (is_above_noise(spike)) add(spike);
    }
    for (auto& found : by_phase | std::views::values)
      std::ranges::copy(found, std::back_inserter(shapes.findings));
    for (Finding& small : small_ | std::views::values) {
      if (std::ranges::count(by_phase[small.phase], small.shape, &Finding::shape) > 0) continue;
      small.excused_by.emplace_back(kNoiseFloorRule.name);
      shapes.excused.push_back(small);
    }
  }

 private:
  /// Two views of one series agree on what is there. Blocks are the surer view, so bytes replace
  /// them only when they show much more.
  std::optional<Finding> surer(std::optional<Finding> by_blocks, std::optional<Finding> by_bytes) {
    for (std::optional<Finding>* view : {&by_blocks, &by_bytes}) {
      if (!*view || is_above_noise(**view)) continue;
      if (is_growth((*view)->shape)) small_.try_emplace({(*view)->phase, (*view)->shape}, **view);
      view->reset();
    }
    const bool bytes_show_more =
        !by_blocks || (by_bytes && by_bytes->bytes_per_step > 2 * by_blocks->bytes_per_step);
    return bytes_show_more ? by_bytes : by_blocks;
  }

  std::vector<Finding> along_steps() {
    std::vector<Finding> found;
    std::optional<Finding> leak_between_steps;
    std::optional<Finding> stopped;
    for (const std::string& phase : phases_.with_steps()) {
      const StepSeries blocks(phases_, pool_, phase, Watch::kBlocks);
      const StepSeries bytes(phases_, pool_, phase, Watch::kBytes);
      if (auto leak = surer(own_leak(blocks), own_leak(bytes))) found.push_back(*leak);
      std::optional<Finding> pile = surer(accumulation(blocks), accumulation(bytes));
      if (!pile && !blocks.has_lone_release())
        pile = surer(accumulation(StepSeries(phases_, pool_, phase, Watch::kFewestBlocks)), {});
      if (pile) {
        pile->is_contained = pile->is_contained && phase != phases_.main();
        found.push_back(*pile);
      }
      if (phase != phases_.main()) continue;
      leak_between_steps = surer(any_leak(blocks), any_leak(bytes));
      stopped = surer(plateau(blocks), is_tensor_pool(pool_) ? std::nullopt : plateau(bytes));
    }
    if (std::ranges::count(found, Shape::kLeak, &Finding::shape) > 0) {
      add_leak_of_epochs(found, phases_.trace(), pool_);
    } else if (leak_between_steps) {
      const std::string keeper = phase_that_keeps_most(phases_.trace(), pool_);
      if (!keeper.empty()) leak_between_steps->phase = keeper;
      found.push_back(*leak_between_steps);
    } else if (stopped) {
      found.push_back(*stopped);
    }
    return found;
  }

  /// A pile looks like a leak if the run ended before its phase came round again.
  void mark_piles_behind(const Finding& carry_over, std::vector<Finding>& of_phase) const {
    if (carry_over.phase == phases_.main() || carry_over.held_through != phases_.main()) return;
    const bool came_once = phases_[carry_over.phase].stretches.size() == 1;
    for (Finding& pile : of_phase) {
      if (pile.shape == Shape::kLeak && came_once) pile.shape = Shape::kAccumulation;
      pile.is_carried_over = pile.shape == Shape::kAccumulation;
    }
  }

  const Phases& phases_;
  const std::string& pool_;
  std::map<std::pair<std::string, Shape>, Finding> small_;  // By phase.
};

void add_heap_drift(const Phases& phases, Shapes& shapes) {
  const Trace& trace = phases.trace();
  for (const std::string& phase : phases.with_steps()) {
    const StepSeries series(phases, kHeapPool, phase, StepSeries::Watch::kBlocks);
    // Whether two gains are regular enough to be a leak is chance, so a baseline always has them.
    std::optional<Finding> between;
    if (const auto gain = lesser_of_two_gains(series); gain && phase == phases.main()) {
      between = {.shape = Shape::kLeak,
                 .pool = kHeapPool,
                 .phase = kBetweenStepsPhase,
                 .bytes_per_step = gain->bytes,
                 .blocks_per_step = std::max(0.0, gain->blocks)};
    }
    for (const std::optional<Finding>& slope : {series.drift(), series.usual_gain(), between}) {
      if (!slope) continue;
      Finding kept = *slope;
      const auto garbage_in_slope = [&](Bytes all) {
        return std::min(slope->bytes_per_step,
                        static_cast<double>(all) / static_cast<double>(series.steps()));
      };
      shapes.drift_in_doubt =
          std::max(shapes.drift_in_doubt, garbage_in_slope(trace.garbage.possible));
      // The garbage may be all another phase's, so a slope that is slow in any case stays.
      if (kept.bytes_per_step > kSlowDrift)
        kept.bytes_per_step -= garbage_in_slope(trace.garbage.in_levels());
      if (kept.bytes_per_step > 0) shapes.drift.push_back(Growth::of(kept));
    }
  }
}

}  // namespace

Shapes detect(const Trace& trace) {
  const Phases phases(trace);
  Shapes shapes;
  if (trace.is_python && trace.pools.contains(kHeapPool)) add_heap_drift(phases, shapes);
  for (const std::string& pool : trace.pools | std::views::keys)
    Detector(phases, pool).add_to(shapes);
  return shapes;
}

}  // namespace peakgate
