#include <algorithm>

#include "analysis/detect/detect.h"
#include "analysis/figures/summary.h"

namespace peakgate {
namespace {

constexpr Threshold kLeastInHeap{
    4 << 10, "In a heap it keeps {size} each time, since a heap's slope is rough."};
constexpr Threshold kLeastInPython{
    128 << 10, "In Python it keeps {size}, since an interpreter's slope falls as it warms up."};
constexpr Threshold kLeastTensor{
    75, "In tensors it keeps {n}% of a block, since the steps' own slope may be a little off."};
constexpr std::array kThresholds{kLeastInHeap, kLeastInPython, kLeastTensor};

/// From the floor under the main phase's steps in one epoch to that in the next. Any one step
/// may have more or less of a window that is freed now and then.
struct Round {
  double steps = 0;  // Of the main phase.
  Slope unexplained;
};

std::vector<Round> rounds_of(const Trace& trace, const std::string& pool,
                             const std::map<std::string, Slope>& leaks) {
  const std::string main = main_phase(trace);
  std::map<int, Round> by_epoch;  // All so far.
  Round sum;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    const Stretch& stretch = trace.stretches[interval.stretch];
    const auto steps = static_cast<double>(interval.steps);
    if (const auto leak = leaks.find(stretch.phase); leak != leaks.end()) {
      sum.unexplained.bytes -= leak->second.bytes * steps;
      sum.unexplained.blocks -= leak->second.blocks * steps;
    }
    if (stretch.phase != main) continue;
    sum.steps += steps;
    if (!interval.at_step_end) continue;
    const Reading& reading = trace.pools.at(pool)[i];
    const Slope level{sum.unexplained.bytes + static_cast<double>(reading.uncollected()),
                      sum.unexplained.blocks + static_cast<double>(reading.blocks)};
    Round& floor = by_epoch.try_emplace(stretch.epoch, Round{0, level}).first->second;
    floor = {sum.steps,
             {std::min(floor.unexplained.bytes, level.bytes),
              std::min(floor.unexplained.blocks, level.blocks)}};
  }
  std::vector<Round> rounds;
  const Round* before = nullptr;
  for (const auto& [epoch, now] : by_epoch) {
    if (before != nullptr) {
      rounds.push_back({now.steps - before->steps,
                        {now.unexplained.bytes - before->unexplained.bytes,
                         now.unexplained.blocks - before->unexplained.blocks}});
    }
    before = &now;
  }
  return rounds;
}

}  // namespace

const Rule kEpochLeakRule{"epoch_leak",
                          "Every epoch keeps more than the leaks of its steps account for.", R"(
So an accepted list of losses hides no leak that comes once an epoch. It needs three epochs, and is
reported as a `leak` of the phase that keeps it.)",
                          kThresholds};

void add_leak_of_epochs(std::vector<Finding>& found, const Trace& trace, const std::string& pool) {
  if (!is_cause_pool(pool)) return;
  std::map<std::string, Slope> leaks;
  for (const Finding& leak : found) {
    if (leak.shape == Shape::kLeak) leaks[leak.phase] = {leak.bytes_per_step, leak.blocks_per_step};
  }
  const std::vector<Round> rounds = rounds_of(trace, pool, leaks);
  const auto least_in_heap =
      static_cast<double>((trace.is_python ? kLeastInPython : kLeastInHeap).value);
  const auto keeps_more = [&](const Round& round) {
    return is_block_pool(pool) ? round.unexplained.bytes >= least_in_heap
                               : round.unexplained.blocks >= kLeastTensor.value / 100.0 &&
                                     round.unexplained.bytes > 0;
  };
  if (rounds.size() < 2 || !std::ranges::all_of(rounds, keeps_more)) return;

  const Round least =
      std::ranges::min(rounds, {}, [](const Round& round) { return round.unexplained.bytes; });
  std::string phase = phase_that_keeps_most(trace, pool);
  if (phase.empty()) phase = main_phase(trace);
  auto leak = std::ranges::find_if(
      found, [&](const Finding& one) { return one.shape == Shape::kLeak && one.phase == phase; });
  if (leak == found.end()) {
    leak = found.insert(leak, {.shape = Shape::kLeak,
                               .pool = pool,
                               .process = trace.role.name,
                               .epoch = 1,
                               .phase = phase});
  }
  const double blocks = std::max(0.0, least.unexplained.blocks);
  leak->bytes_per_step += least.unexplained.bytes / least.steps;
  leak->blocks_per_step += blocks / least.steps;
  leak->bytes += std::llround(least.unexplained.bytes) * std::ssize(rounds);
  leak->blocks += std::llround(blocks) * std::ssize(rounds);
}

}  // namespace peakgate
