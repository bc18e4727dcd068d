#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kMostTimes{
    2, "It lasts at most {n} times the batches that the worker may be ahead, which is its start."};
constexpr std::array kThresholds{kMostTimes};

bool applies(const Finding& finding, const Context& context) {
  const int prefetch = context.phases.trace().role.prefetch;
  return is_limited_pool(finding.pool) &&
         finding.blocks <= times(finding.blocks_per_step, kMostTimes.value * prefetch);
}

}  // namespace

const Excuse kInFlight{{"in_flight", "A worker keeps a descriptor for each tensor on its way.", R"(
They pile up as it runs ahead of the training, and no further.)",
                        kThresholds},
                       Excuse::Effect::kDismissed,
                       applies};

}  // namespace peakgate
