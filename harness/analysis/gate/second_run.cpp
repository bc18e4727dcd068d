#include "analysis/gate/rules.h"
#include "analysis/roles.h"

namespace peakgate {
namespace {

constexpr Threshold kHeapTimes{4,
                               "In `heap` in training, chance can be {n} times the allowance, "
                               "since other threads and caches move it."};
constexpr Threshold kPageShare{150,
                               "In resident and reserved memory and in a total, it can be {n}% of "
                               "the allowance, which is already large."};
constexpr Threshold kRankShare{25,
                               "In a rank's tensor levels it can be {n}% of the figure, or 32 MiB, "
                               "since its communication threads free in their own time."};
constexpr std::array kThresholds{kHeapTimes, kPageShare, kRankShare};

}  // namespace

const Rule kSecondRunRule{
    "second_run", "A failure that chance could have caused is confirmed by a second run.", R"(
So is growth in descriptors or shared mappings, which other threads may open. Anything larger fails
at once, as everything does with `--no-rerun`.)",
    kThresholds};

bool may_be_chance(const Comparison& regression, bool has_ranks) {
  if (is_limited_pool(regression.pool)) return true;
  if (role_kind(regression.process) == kTreeRole || !is_cause_pool(regression.pool))
    return regression.excess() <= regression.allowance() / (100 / (kPageShare.value - 100));
  if (regression.is_whole) return false;
  if (is_block_pool(regression.pool))
    return regression.excess() / (kHeapTimes.value - 1) <= regression.allowance();
  return has_ranks && regression.measure != Measure::kGrowth &&
         regression.rise() <=
             std::max(regression.baseline / (100 / kRankShare.value), kWholeRunTolerance.floor);
}

}  // namespace peakgate
