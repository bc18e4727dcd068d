#include "analysis/gate/allowances.h"

#include <algorithm>
#include <limits>

#include "analysis/gate/baseline.h"
#include "analysis/roles.h"

namespace peakgate {
namespace {

/// How much of a library's file comes in with each page that is used differs between kernels.
constexpr Bytes kMostFilePages = 64 << 20;
/// Of what malloc keeps, this part may be holes that add to a later peak.
constexpr int kHoleShare = 4;
/// The room for a larger step than any in the baseline shrinks with each so many that it had.
constexpr int kStepsToSeeLargest = 16;

Bytes in(const ByPool<Levels>& pools, const std::string& pool, Measure measure) {
  return pools.contains(pool) ? pools.at(pool)[measure].bytes : 0;
}

Bytes from_malloc(const ByPool<Levels>& pools, Measure measure) {
  Bytes live = 0;
  for (const std::string& pool : pool_of(kPrivatePool).symptom_of) live += in(pools, pool, measure);
  return live;
}

std::vector<std::int64_t> steps_by_epoch(const Epochs& epochs, const std::string& name) {
  std::vector<std::int64_t> sums{0};
  for (const EpochSummary& epoch : epochs) {
    const PhaseSummary* phase = epoch.find_phase(name);
    sums.push_back(
        std::min<std::int64_t>(sums.back() + (phase == nullptr ? 0 : phase->steps), 1LL << 53));
  }
  return sums;
}

/// Beyond any real figure, and safe to add up.
Bytes times(Bytes slope, std::int64_t steps) {
  return static_cast<Bytes>(
      std::min(static_cast<double>(slope) * static_cast<double>(steps), 0x1p53));
}

}  // namespace

Bytes kept_by_malloc(const Profile& profile) {
  Bytes most = 0;
  Bytes least = std::numeric_limits<Bytes>::max();
  for (const EpochSummary& epoch : profile.epochs) {
    most = std::max(most, from_malloc(epoch.pools, Measure::kPeak));
    least = std::min(least, from_malloc(epoch.pools, Measure::kEnd));
    for (const PhaseSummary& phase : epoch.phases) {
      if (phase.name != kSetupPhase)
        least = std::min(least, from_malloc(phase.pools, Measure::kEnd));
    }
  }
  return std::max<Bytes>(0, most - least);
}

Allowances::Allowances(const Profile& run, const Profile& baseline, const Terms& terms)
    : run_(run), baseline_(baseline), terms_(terms) {
  for (const Growth& growth : baseline.growth) {
    run_steps_[growth.phase] = steps_by_epoch(run.epochs, growth.phase);
    baseline_steps_[growth.phase] = steps_by_epoch(baseline.epochs, growth.phase);
  }
  for (const EpochSummary& epoch : run.epochs) {
    all_run_steps_.push_back(
        std::min<std::int64_t>(all_run_steps_.back() + epoch.steps, 1LL << 53));
  }
  for (const EpochSummary& epoch : baseline.whole) {
    for (const auto& [pool, levels] : epoch.pools)
      highest_[pool] = std::max(highest_[pool], levels.peak.bytes);
  }
  has_same_steps_ = std::ranges::equal(run.epochs, baseline.epochs, {}, &EpochSummary::steps,
                                       &EpochSummary::steps);
  is_reordered_ = !baseline.order.empty() &&
                  (baseline.order == kAnyOrder || baseline.order != run.order || !has_same_steps_);
}

Bytes Allowances::tolerance(const Comparison& at, const Figure& expected) const {
  const Bytes own = terms_.tolerances->of(at.pool, terms_.is_python).allowance(expected.bytes);
  if (!at.is_whole) return own;
  // Another build also takes more or less as it first runs, and a total is rough.
  const bool is_rough = !terms_.is_same_software || role_kind(at.process) == kTreeRole;
  return std::max(own, kWholeRunTolerance.allowance(is_rough ? expected.real : expected.bytes));
}

Bytes Allowances::of(const Comparison& at, const ByPool<Levels>& expected, int twin) const {
  const Figure& figure = expected.at(at.pool)[at.measure];
  Bytes allowance = tolerance(at, figure);
  if (at.phase == kImportsPhase && at.is_whole) return allowance;
  const bool turns_on_timing = !is_cause_pool(at.pool) || role_kind(at.process) == kTreeRole;
  if (!at.is_whole || turns_on_timing)
    allowance += bounded_spread(at.pool, figure.bytes, figure.spread);
  const bool is_setup = at.phase == kSetupPhase;
  if (!is_setup && terms_.credit.contains(at.pool)) allowance += terms_.credit.at(at.pool);
  if (!is_resident_pool(at.pool))
    return allowance + (is_setup ? 0 : credit(at, at.pool, figure, twin));

  // What the program has mapped by itself is not the allocator's doing, or the kernel's.
  const Bytes mapped = std::max(run_.mapped[0] - baseline_.mapped[0],
                                is_setup ? 0 : run_.mapped[1] - baseline_.mapped[1]);
  if (!baseline_.whole.empty() && mapped > allowance) return allowance;
  if (at.is_whole && at.pool == kRssPool) {
    allowance = std::max(
        allowance,
        std::min<Bytes>(figure.bytes - in(expected, kPrivatePool, at.measure), kMostFilePages));
  }
  if (is_setup) return allowance;
  // What is kept fills the room under an earlier peak, and only its holes can add to that peak.
  const Bytes room = below_highest(at.pool, figure) + (kept_by_malloc_ / kHoleShare);
  for (const std::string& cause : pool_of(at.pool).symptom_of)
    allowance += for_more_steps(at, cause, twin);
  return allowance + (at.is_whole ? std::min(kept_by_malloc_, room) : kept_by_malloc_);
}

Bytes Allowances::below_highest(const std::string& pool, const Figure& figure) const {
  return highest_.contains(pool) ? std::max<Bytes>(0, highest_.at(pool) - figure.bytes) : 0;
}

Bytes Allowances::for_longer_run(const std::string& pool) const {
  return for_more_steps({.phase = kTeardownPhase}, pool, 0);
}

Bytes Allowances::credit(const Comparison& at, const std::string& pool, const Figure& expected,
                         int twin) const {
  const Leeway leeway = baseline_.leeway_of(pool);
  // Only garbage moves with the moment of a collection, so the run must have that too.
  const Bytes garbage = std::min(leeway.garbage, 2 * run_.leeway_of(pool).garbage);
  Bytes credit = leeway.in_flight;
  // A step's peak comes before what it leaves, so that matters only after the steps.
  const bool is_in_steps = at.measure == Measure::kPeak && at.phase == kTrainPhase;
  if (is_reordered_ || (!has_same_steps_ && !is_in_steps)) credit += leeway.leftover;
  credit += for_more_steps(at, pool, twin);
  if (at.is_whole) return credit + std::min(below_highest(pool, expected), garbage);

  // The more steps the baseline had, the nearer its largest is to the largest that there is.
  if (is_reordered_ && at.measure == Measure::kPeak)
    credit += leeway.work / std::max<std::int64_t>(2, baseline_main_steps_ / kStepsToSeeLargest);
  if (terms_.is_python && pool == kHeapPool) {
    const auto epochs = std::min<std::size_t>(at.epoch + 1, all_run_steps_.size() - 1);
    credit += times(terms_.tolerances->python_heap.growth, all_run_steps_[epochs]);
  }
  return credit + garbage;
}

/// What the growth that the baseline accepts has added, in the steps that it did not take.
Bytes Allowances::for_more_steps(const Comparison& at, const std::string& pool, int twin) const {
  if (has_same_steps_ || run_.epochs.empty() || baseline_.epochs.empty()) return 0;
  const auto epoch_in = [&](const Profile& profile, std::size_t epoch) {
    const std::size_t last = profile.epochs.size() - 1;
    return at.phase == kTeardownPhase ? last : std::min(epoch, last);
  };
  Bytes credit = 0;
  for (const Growth& growth : baseline_.growth) {
    if (growth.pool != pool) continue;
    const auto steps_in = [&](const StepCounts& counts, std::size_t epoch) {
      const std::vector<std::int64_t>& sums = counts.at(growth.phase);
      return sums[epoch + 1] - (growth.shape == Shape::kLeak ? 0 : sums[epoch]);
    };
    const std::int64_t before = steps_in(baseline_steps_, epoch_in(baseline_, twin));
    if (before == 0) continue;
    const std::int64_t more =
        std::max<std::int64_t>(0, steps_in(run_steps_, epoch_in(run_, at.epoch)) - before);
    credit = std::min<Bytes>(credit + times(growth.bytes_per_step, more), 1LL << 53);
  }
  return credit;
}

}  // namespace peakgate
