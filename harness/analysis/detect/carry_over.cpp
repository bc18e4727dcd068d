#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "analysis/detect/detect.h"
#include "analysis/figures/summary.h"

namespace peakgate {
namespace {

constexpr Threshold kFollowed{15,
                              "The probe follows a block's birth through {n} visits to phases, so "
                              "a later one cannot be seen to hold it."};
constexpr std::array kThresholds{kFollowed};

Held held_at_end_of(const Stretch& observer, const std::string& pool, std::size_t birth) {
  const auto by_birth = observer.held.find(pool);
  if (by_birth == observer.held.end()) return {};
  const auto born = by_birth->second.find(birth);
  return born == by_birth->second.end() ? Held{} : born->second;
}

std::span<const Stretch> followers_of(const Trace& trace, std::size_t birth) {
  const auto later = std::span(trace.stretches).subspan(birth + 1);
  return later.first(std::min<std::size_t>(later.size(), kFollowed.value));
}

/// The next phase that works in steps, or in a program with no steps the next phase at all. A
/// phase that the run died in counts.
const Stretch* next_working_stretch(const Trace& trace, std::size_t birth, bool has_steps) {
  for (const Stretch& stretch : followers_of(trace, birth)) {
    const bool is_phase = stretch.phase != kUnmarkedPhase;
    if (stretch.steps > 0 || (is_phase && (!has_steps || &stretch == &trace.stretches.back()))) {
      return &stretch;
    }
  }
  return nullptr;
}

Bytes left_by_first_step(const Trace& trace, const std::string& pool, const Stretch& stretch) {
  for (std::size_t i = stretch.first; i < stretch.last; ++i) {
    if (trace.intervals[i].at_step_end) return trace.pools.at(pool)[i].fresh;
  }
  return 0;
}

}  // namespace

const Rule kCarryOverRule{
    "carry_over", "Blocks of one phase are still held at the end of the next that has steps.", R"(
The probe knows in which phase each block was born. What the main phase's steps always leave behind,
such as gradients, is not counted. The typical visit speaks for its phase, since what happens once
in many epochs is lazy state.)",
    kThresholds};

std::vector<Finding> find_carry_overs(const Trace& trace, const std::string& pool) {
  const std::string main = main_phase(trace);
  std::map<std::string, std::vector<Finding>> visits_by_phase;
  bool main_has_warmed_up = false;
  for (std::size_t birth = 0; birth < trace.stretches.size(); ++birth) {
    const Stretch& born_in = trace.stretches[birth];
    const Stretch* next = next_working_stretch(trace, birth, !main.empty());
    const bool is_main = born_in.phase == main;
    const bool is_gap = born_in.phase == kUnmarkedPhase || born_in.phase == kBetweenStepsPhase;
    const bool is_warm_up =
        is_main ? !std::exchange(main_has_warmed_up, true) : is_gap && !main_has_warmed_up;
    if (born_in.phase == kSetupPhase || is_warm_up || next == nullptr) continue;

    Held held = held_at_end_of(*next, pool, birth);
    if (is_main) held.bytes -= left_by_first_step(trace, pool, born_in);
    // Gaps come several to an epoch, most of them empty.
    if (held.bytes <= 0 && is_gap) continue;
    visits_by_phase[born_in.phase].push_back({.shape = Shape::kCarryOver,
                                              .pool = pool,
                                              .process = trace.role.name,
                                              .epoch = born_in.epoch,
                                              .phase = born_in.phase,
                                              .bytes = held.bytes,
                                              .blocks = is_main ? 0 : held.blocks,
                                              .held_through = next->phase});
  }
  std::vector<Finding> findings;
  for (const auto& [phase, visits] : visits_by_phase) {
    std::vector<Finding> by_size = visits;
    std::ranges::sort(by_size, {}, &Finding::bytes);
    const Bytes typical = by_size[(by_size.size() - 1) / 2].bytes;
    if (typical > 0) findings.push_back(*std::ranges::find(visits, typical, &Finding::bytes));
  }
  return findings;
}

std::string phase_that_keeps_most(const Trace& trace, const std::string& pool) {
  // With no epochs, the rounds are the visits to each phase.
  const bool has_epochs = trace.stretches.back().epoch > 0;
  std::set<std::string> visited;
  const auto is_in_first_round = [&](std::size_t index) {
    const Stretch& stretch = trace.stretches[index];
    return has_epochs ? stretch.epoch == 0 : visited.insert(stretch.phase).second;
  };
  std::map<std::string, Bytes> kept;
  for (std::size_t birth = 0; birth < trace.stretches.size(); ++birth) {
    const Stretch& born_in = trace.stretches[birth];
    // The very last stretch is teardown, where everything goes.
    const auto later = followers_of(trace, birth);
    const std::size_t usable = later.size() - (birth + later.size() + 1 == trace.stretches.size());
    if (is_in_first_round(birth) || later.empty() || usable == 0) continue;
    const Stretch& furthest = later[usable - 1];
    if (has_epochs ? furthest.epoch > born_in.epoch : usable > 2) {
      kept[born_in.phase] += held_at_end_of(furthest, pool, birth).bytes;
    }
  }
  const auto most =
      std::ranges::max_element(kept, {}, [](const auto& pair) { return pair.second; });
  return most == kept.end() || most->second == 0 ? "" : most->first;
}

}  // namespace peakgate
