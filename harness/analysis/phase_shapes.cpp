#include "analysis/phase_shapes.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "analysis/pools.h"
#include "analysis/summary.h"

namespace peakgate {
namespace {

/// The probe follows a block's birth for this many stretches.
constexpr std::size_t kFollowedStretches = 15;

Held held_at_end_of(const Stretch& observer, const std::string& pool, std::size_t birth) {
  const auto cohorts = observer.held.find(pool);
  if (cohorts == observer.held.end()) return {};
  const auto cohort = cohorts->second.find(birth);
  return cohort == cohorts->second.end() ? Held{} : cohort->second;
}

std::span<const Stretch> followers_of(const Trace& trace, std::size_t birth) {
  const auto later = std::span(trace.stretches).subspan(birth + 1);
  return later.first(std::min(later.size(), kFollowedStretches));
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

/// The peak that nine in ten of the main phase's steps stay under. The first step is left out.
std::optional<Bytes> usual_step_peak(const Trace& trace, const std::string& pool) {
  const std::string main = main_phase(trace);
  std::vector<Bytes> peaks;
  Bytes peak = 0;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    if (trace.stretches[trace.intervals[i].stretch].phase != main) continue;
    peak = std::max(peak, trace.pools.at(pool)[i].peak);
    if (trace.intervals[i].at_step_end) peaks.push_back(std::exchange(peak, 0));
  }
  if (peaks.size() < 2) return std::nullopt;
  peaks.erase(peaks.begin());
  std::ranges::sort(peaks);
  return peaks[(peaks.size() - 1) * 9 / 10];
}

}  // namespace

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
  // The typical visit speaks for its phase: what happens once in many epochs is lazy state.
  std::vector<Finding> findings;
  for (const auto& [phase, visits] : visits_by_phase) {
    std::vector<Finding> by_size = visits;
    std::ranges::sort(by_size, {}, &Finding::bytes);
    const Bytes typical = by_size[(by_size.size() - 1) / 2].bytes;
    if (typical > 0) findings.push_back(*std::ranges::find(visits, typical, &Finding::bytes));
  }
  return findings;
}

std::vector<Finding> find_spikes(const Trace& trace, const std::string& pool) {
  const std::optional<Bytes> usual = usual_step_peak(trace, pool);
  if (!usual) return {};
  const std::vector<Reading>& readings = trace.pools.at(pool);
  const Bytes base = is_judged_above_start(pool) ? starting_levels(trace).at(pool) : 0;
  const auto first_step = static_cast<std::size_t>(
      std::ranges::find_if(trace.intervals, &Interval::at_step_end) - trace.intervals.begin());

  std::map<std::string, Finding> largest;
  for (const Stretch& stretch : trace.stretches) {
    const std::size_t first = std::max(stretch.first, first_step + 1);
    if (first >= stretch.last) continue;
    const Bytes around =
        std::max({*usual, readings[first - 1].end, readings[trace.end_of(stretch) - 1].end});
    for (std::size_t i = first; i < stretch.last; ++i) {
      const Interval& interval = trace.intervals[i];
      const Bytes excess = readings[i].peak - around;
      if (interval.place == Interval::Place::kTeardown) continue;
      if (excess <= 0 || excess * 2 < *usual - base) continue;
      const std::string& phase = interval.phase == kUnmarkedPhase ? interval.phase : stretch.phase;
      if (excess <= largest[phase].bytes) continue;
      largest[phase] = {.shape = Shape::kSpike,
                        .pool = pool,
                        .process = trace.role.name,
                        .epoch = stretch.epoch,
                        .phase = phase,
                        .bytes = excess};
    }
  }
  const auto findings = largest | std::views::values;
  return {findings.begin(), findings.end()};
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
