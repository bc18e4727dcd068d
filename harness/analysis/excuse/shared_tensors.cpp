#include <algorithm>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kLargest{
    256 << 10, "It is under {size}, since PyTorch forgets the dead tensors once it has 128."};
constexpr std::array kThresholds{kLargest};

/// All of a child process's stacks pass through `multiprocessing`, but few through its reductions.
bool is_of_sending(const Site& site) {
  const std::vector<Frame> stack = site.origin->stack();
  const auto innermost = std::ranges::find(stack, "", &Frame::module);
  return (innermost != stack.end() &&
          innermost->file.find("/multiprocessing/") != std::string::npos) ||
         std::ranges::any_of(stack, [](const Frame& frame) {
           return frame.file.ends_with("torch/multiprocessing/reductions.py");
         });
}

bool applies(const Finding& finding, const Context& context) {
  if (!context.phases.trace().is_python || finding.pool != kHeapPool || !is_growth(finding.shape) ||
      finding.bytes >= kLargest.value)
    return false;
  std::vector<Site> sent;
  std::ranges::copy_if(finding.cause.sites, std::back_inserter(sent), is_of_sending);
  return total_of(sent) * 2 > total_of(finding.cause.sites);
}

}  // namespace

const Excuse kSharedTensors{
    {"shared_tensors", "PyTorch lists the tensors that workers have sent.", R"(
This excuses growth of a Python heap that is mostly allocated in `multiprocessing`.)",
     kThresholds},
    Excuse::Effect::kDismissed,
    applies};

}  // namespace peakgate
