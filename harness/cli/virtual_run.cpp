#include "cli/virtual_run.h"

#include <fmt/format.h>

#include "analysis/sentences.h"
#include "support/error.h"
#include "support/secrets.h"

namespace peakgate {
namespace {

[[noreturn]] void refuse_cpu_build(const std::string& name, bool is_python) {
  throw InputError(fmt::format(
      "{}: a virtual GPU needs a CUDA build of {}, and this program has a CPU build\n  remedy: {}",
      name, is_python ? "PyTorch" : "LibTorch",
      is_python ? kCudaBuildRemedy
                : "build it against a CUDA LibTorch, which needs no GPU and no driver; the one in "
                  "the package that `pip install torch` gives will do"));
}

}  // namespace

void account_for_virtual_gpu(Measurement& measurement, const std::string& name) {
  if (!measurement.virtual_run) return;
  VirtualRun& run = *measurement.virtual_run;
  for (MadeUp& place : run.made_up) place.what = masked(place.what);
  if (measurement.outcome == Outcome::kFailed && run.refused_call.empty() && !run.made_up.empty()) {
    measurement.reason.text += fmt::format("; the cause may be a made-up value, as at {}:{}",
                                           run.made_up.back().file, run.made_up.back().line);
  }
  measurement.is_garbled |= !run.refused_call.empty();
  // If some process has used the GPU, the run is told by how it ended.
  if (!measurement.gpus.empty()) return;
  if (run.has_cpu_build || measurement.lacks_cuda)
    refuse_cpu_build(name, run.has_cpu_build || measurement.has_python);
  measurement.is_garbled = true;
  if (measurement.blind_spot.empty()) measurement.blind_spot = say::kVirtualGpuUnused();
}

}  // namespace peakgate
