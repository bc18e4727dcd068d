#include "analysis/gate/rules.h"

namespace peakgate {
namespace {

constexpr Threshold kLeastNew{8 << 10,
                              "Its new part must add up to {size}, since an interpreter's jitter "
                              "makes such a slope over a few steps."};
constexpr std::array kThresholds{kLeastNew};

bool applies(const NewGrowth& growth) {
  const Finding& drift = growth.finding;
  const double new_share =
      1 - (static_cast<double>(growth.accepted.bytes_per_step) / drift.bytes_per_step);
  return drift.is_drift() && static_cast<double>(drift.bytes) * new_share < kLeastNew.value;
}

}  // namespace

const GrowthExcuse kBriefDrift{
    {"brief_drift", "Drift is steeper than the baseline's, but has added next to nothing.", R"(
It is neither a failure nor a warning.)",
     kThresholds},
    applies};

}  // namespace peakgate
