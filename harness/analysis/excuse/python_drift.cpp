#include <algorithm>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kSlow{kSlowDrift,
                          "Under {size} a step is slow, as an interpreter's caches are."};
constexpr Threshold kBounded{1 << 20, "From {size} in all it is not drift, however slow."};
constexpr Threshold kLeastLeak{
    32 << 10,
    "A leak under {size} in all is drift at any slope, since a short run is all warm-up."};
constexpr Threshold kLeastPile{
    16 << 10, "So is a pile under {size}, since a loader's iterator takes some KiB in each epoch."};
constexpr Threshold kKeptSlope{
    150, "A pile is mostly kept if its slope is at most {n}% of the lasting one."};
constexpr Threshold kLeastInWorker{
    64 << 10,
    "In a worker anything under {size} is drift, since its short life is mostly warm-up."};
constexpr Threshold kWarmUpBatches{
    6, "So is the growth of under {n} batches, which that warm-up takes."};
constexpr std::array kThresholds{kSlow,      kBounded,       kLeastLeak,    kLeastPile,
                                 kKeptSlope, kLeastInWorker, kWarmUpBatches};

bool is_mostly_kept(const Finding& pile, const Context& context) {
  std::vector<Growth> slopes;
  if (context.drift.contains(pile.phase)) slopes = context.drift.at(pile.phase);
  for (const Finding* other : context.findings.at(pile.pool).at(pile.phase))
    slopes.push_back(Growth::of(*other));
  return std::ranges::any_of(slopes, [&](const Growth& kept) {
    return kept.shape == Shape::kLeak &&
           static_cast<double>(kept.bytes_per_step) * (kKeptSlope.value / 100.0) >=
               pile.bytes_per_step;
  });
}

bool applies(const Finding& finding, const Context& context) {
  const Trace& trace = context.phases.trace();
  if (!trace.is_python || finding.pool != kHeapPool || !is_growth(finding.shape)) return false;
  const bool is_bounded = finding.bytes < kBounded.value;
  const bool is_slow = is_bounded && finding.bytes_per_step < kSlow.value;
  if (trace.role.duty != Duty::kTrainer) {
    const bool is_brief =
        static_cast<double>(finding.bytes) < kWarmUpBatches.value * finding.bytes_per_step;
    return is_slow || (is_bounded && is_brief) || finding.bytes < kLeastInWorker.value;
  }
  if (finding.shape == Shape::kLeak) return is_slow || finding.bytes < kLeastLeak.value;
  if (finding.bytes < kLeastPile.value) return true;
  const bool is_emptied_cache = finding.is_freed_midway && !trace.sources.epochs.empty();
  return is_slow && (is_emptied_cache || is_mostly_kept(finding, context));
}

}  // namespace

const Excuse kPythonDrift{
    {kDriftRule, "A healthy interpreter fills its caches for thousands of steps.", R"(
So slow or small growth of a Python heap is no warning. A slow pile is drift only if it is mostly
kept, or is freed in the middle of an epoch. A trainer's drift is still gated against the baseline's
slope. That of a worker or helper is not, since its other threads make so small a slope chance.)",
     kThresholds},
    Excuse::Effect::kNoWarning,
    applies};

}  // namespace peakgate
