#include "analysis/gate/rules.h"

namespace peakgate {
namespace {

constexpr Threshold kHeapNoise{
    8, "In a heap the levels may differ by one part in {n} of the climb, since it is not exact."};
constexpr Threshold kWarmUpTimes{2,
                                 "The climb is at most {n} times the baseline's warm-up, since its "
                                 "size is reckoned from its slope."};
constexpr std::array kThresholds{kHeapNoise, kWarmUpTimes};

bool applies(const NewGrowth& growth) {
  const Finding& leak = growth.finding;
  const Epochs& run = growth.process.profile.epochs;
  const Profile& baseline = growth.baseline;
  if (leak.shape != Shape::kLeak || run.empty() || baseline.epochs.empty()) return false;
  const ByPool<Levels>& now = run.back().pools;
  const ByPool<Levels>& before =
      baseline.epochs[std::min(run.size(), baseline.epochs.size()) - 1].pools;
  if (!now.contains(leak.pool) || !before.contains(leak.pool)) return false;
  const Bytes end = now.at(leak.pool).end.bytes;
  const Bytes rise = end - before.at(leak.pool).end.bytes;
  const Bytes noise = is_tensor_pool(leak.pool) ? 0 : leak.bytes / kHeapNoise.value;
  if (growth.is_shorter)
    return rise <= noise &&
           leak.bytes <= kWarmUpTimes.value * baseline.leeway_of(leak.pool).warm_up;
  return baseline.whole.empty() && end * 2 >= leak.bytes && std::abs(rise) <= noise;
}

}  // namespace

const GrowthExcuse kSameClimb{
    {"same_climb", "The baseline has the same climb under another name.", R"(
A shorter run may not see the end of a warm-up, and a baseline of format 1 may have the climb as no
shape at all. Such a leak passes if its level ends where the baseline's did.)",
     kThresholds},
    applies};

}  // namespace peakgate
