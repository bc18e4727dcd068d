#include "analysis/detect/detect.h"

namespace peakgate {
namespace {

constexpr Threshold kTensorSpike{
    64 << 10,
    "In tensors, which are exact, any size counts, but a spike under {size} is of no use to know."};
constexpr Threshold kHeapSlope{
    64, "Growth of a heap needs {size} a step, which is above its bookkeeping."};
constexpr Threshold kHeapGrowth{
    2 << 10, "It also needs {size} in all, since a few small blocks come by chance."};
constexpr Threshold kHeapSpike{
    1 << 20, "A spike in a heap needs {size}, since ordinary calls take less for a moment."};
constexpr Threshold kHeapOther{
    64 << 10, "Another shape in a heap needs {size}, which is more than a library's small caches."};
constexpr Threshold kPages{
    16 << 20, "In the other pools a shape needs {size}, since allocators take pages in bulk."};
constexpr Threshold kPageSlope{256 << 10,
                               "Growth there also needs {size} a step, since a healthy allocator "
                               "drifts by up to 100 KiB as it fragments."};
constexpr Threshold kFewestThings{
    16,
    "Descriptors and shared mappings must grow by {n}, since a loader opens a few as it starts."};
constexpr std::array kThresholds{kTensorSpike, kHeapSlope, kHeapGrowth, kHeapSpike,
                                 kHeapOther,   kPages,     kPageSlope,  kFewestThings};

}  // namespace

const Rule kNoiseFloorRule{"noise_floor", "A shape must stand above its pool's own noise.", R"(
Growth under these sizes is listed as excused, and is not gated. Other shapes under them are left out.)",
                           kThresholds};

bool is_above_noise(const Finding& finding) {
  const bool is_spike = finding.shape == Shape::kSpike;
  if (is_tensor_pool(finding.pool)) return finding.bytes >= (is_spike ? kTensorSpike.value : 1);
  if (is_limited_pool(finding.pool))
    return is_growth(finding.shape) &&
           (finding.blocks >= kFewestThings.value || finding.bytes >= kPages.value);
  if (is_block_pool(finding.pool)) {
    if (!is_growth(finding.shape))
      return finding.bytes >= (is_spike ? kHeapSpike : kHeapOther).value;
    return finding.bytes_per_step >= kHeapSlope.value && finding.bytes >= kHeapGrowth.value;
  }
  return finding.bytes >= kPages.value &&
         (!is_growth(finding.shape) || finding.bytes_per_step >= kPageSlope.value);
}

}  // namespace peakgate
