#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kMostTensors{8,
                                 "Each newly trained parameter accounts for {n} tensors at most, "
                                 "which is more than an optimizer keeps."};
constexpr std::array kThresholds{kMostTensors};

/// What the finding's sites gained in Python files whose path has `folder`.
Bytes gained_under(const Finding& finding, std::string_view folder) {
  Bytes bytes = 0;
  for (const Site& site : finding.cause.sites) {
    const std::vector<Frame> stack = site.origin->stack();
    const auto innermost = std::ranges::find(stack, "", &Frame::module);
    if (innermost != stack.end() && innermost->file.find(folder) != std::string::npos)
      bytes += site.bytes;
  }
  return bytes;
}

bool applies(const Finding& finding, const Context& context) {
  const Trace& trace = context.phases.trace();
  if (!trace.is_python || trace.has_late_optimizer || trace.late_states == 0) return false;
  if (finding.shape != Shape::kLeak || !is_tensor_pool(finding.pool)) return false;
  if (finding.blocks > kMostTensors.value * trace.late_states) return false;
  const Bytes state = gained_under(finding, "torch/optim/");
  const Bytes gradients = gained_under(finding, "torch/autograd/");
  return state > 0 && state >= gradients && state + gradients == total_of(finding.cause.sites);
}

}  // namespace

const Excuse kLazyState{
    {"lazy_state", "Layers that are unfrozen one by one get gradients and optimizer state.", R"(
In Python, a leak that is only those is shown as a `plateau`, since the model's size bounds it. The
optimizers must be made before training, and each parameter must get its state only once. The state
must be at least as large as the gradients, since gradients that are really kept come with none.)",
     kThresholds},
    Excuse::Effect::kBounded,
    applies};

}  // namespace peakgate
