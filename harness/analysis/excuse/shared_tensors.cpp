#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kLargest{
    256 << 10, "It is under {size}, since PyTorch forgets the dead tensors once it has 128."};
constexpr std::array kThresholds{kLargest};

bool applies(const Finding& finding, const Context& context) {
  return context.phases.trace().is_python && finding.pool == kHeapPool &&
         is_growth(finding.shape) && finding.bytes < kLargest.value &&
         gained_under(finding, "/multiprocessing/") * 2 > total_of(finding.cause.sites);
}

}  // namespace

const Excuse kSharedTensors{
    {"shared_tensors", "PyTorch lists the tensors that workers have sent.", R"(
This excuses growth of a Python heap that is mostly allocated in `multiprocessing`.)",
     kThresholds},
    Excuse::Effect::kDismissed,
    applies};

}  // namespace peakgate
