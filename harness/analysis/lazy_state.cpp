#include "analysis/lazy_state.h"

#include <algorithm>
#include <string_view>

#include "analysis/pools.h"

namespace peakgate {
namespace {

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

/// State is at least as large as the gradients. Kept gradients, which are a leak, come with none.
bool is_lazy_state(const Finding& finding) {
  if (finding.shape != Shape::kLeak || !is_tensor_pool(finding.pool)) return false;
  const Bytes state = gained_under(finding, "torch/optim/");
  const Bytes gradients = gained_under(finding, "torch/autograd/");
  return state > 0 && state >= gradients && state + gradients == total_of(finding.cause.sites);
}

}  // namespace

void excuse_lazy_state(Shapes& shapes, const Trace& trace) {
  if (!trace.is_python || trace.has_late_optimizer) return;
  std::erase_if(shapes.growth, is_lazy_state);
  for (Finding& finding : shapes.findings) {
    if (!is_lazy_state(finding)) continue;
    finding.shape = Shape::kPlateau;
    finding.bytes_per_step = finding.blocks_per_step = 0;
  }
  sort_findings(shapes.findings);
}

}  // namespace peakgate
