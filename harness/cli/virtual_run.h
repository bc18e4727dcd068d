// What a run on a virtual GPU must show to count.
#pragma once

#include <string>

#include "analysis/measurement.h"

namespace peakgate {

inline constexpr const char* kCudaBuildRemedy =
    "install PyTorch's CUDA build, which needs no GPU and no driver: pip uninstall torch, and then "
    "pip install torch, with no index option and no +cpu in its version";

/// Leaves a run that is not virtual alone. Throws InputError, under the job's `name`, if its
/// PyTorch has no CUDA. A run that left the GPU unused, or was ended by it, becomes no evidence.
void account_for_virtual_gpu(Measurement& measurement, const std::string& name);

}  // namespace peakgate
