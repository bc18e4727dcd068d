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
bool is_lazy_state(const Finding& finding, const Trace& trace) {
  constexpr std::int64_t kMostTensorsOfParameter = 8;
  if (finding.shape != Shape::kLeak || !is_tensor_pool(finding.pool)) return false;
  if (finding.blocks > kMostTensorsOfParameter * trace.late_states || trace.late_states == 0)
    return false;
  const Bytes state = gained_under(finding, "torch/optim/");
  const Bytes gradients = gained_under(finding, "torch/autograd/");
  return state > 0 && state >= gradients && state + gradients == total_of(finding.cause.sites);
}

/// PyTorch remembers each tensor that a worker has sent, and forgets the dead ones at 128.
bool is_cache_of_shared_tensors(const Finding& finding) {
  constexpr Bytes kLargest = 256 << 10;
  const Bytes cached = gained_under(finding, "/multiprocessing/");
  return finding.pool == "heap" && is_growth(finding.shape) && finding.bytes < kLargest &&
         cached * 2 > total_of(finding.cause.sites);
}

}  // namespace

void excuse_lazy_state(Shapes& shapes, const Trace& trace) {
  if (!trace.is_python) return;
  std::erase_if(shapes.growth, is_cache_of_shared_tensors);
  std::erase_if(shapes.findings, is_cache_of_shared_tensors);
  if (trace.has_late_optimizer) return;
  std::erase_if(shapes.growth, [&](const Finding& growth) { return is_lazy_state(growth, trace); });
  for (Finding& finding : shapes.findings) {
    if (!is_lazy_state(finding, trace)) continue;
    finding.is_open = true;
    finding.shape = Shape::kPlateau;
    finding.bytes_per_step = finding.blocks_per_step = 0;
  }
  sort_findings(shapes.findings);
}

}  // namespace peakgate
