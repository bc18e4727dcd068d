// The simulated accelerator. Link the CMake target peakgate::simdevice to use it.
#pragma once

#include <c10/core/Device.h>

#include <cstdint>

namespace peakgate::sim {

/// Returns `sim:0`, setting the backend up at the first call. From then on LibTorch takes it for
/// the process's accelerator, so do not also train on CUDA.
c10::Device device();

/// Bytes in the device's tensors, each rounded up to 512, and the most that there have been.
/// Without the probe, the gradients of torch::autograd::grad may count for a moment after they go.
std::int64_t allocated_bytes();
std::int64_t peak_bytes();
void reset_peak();

/// A request that would take the device past `bytes` throws c10::OutOfMemoryError; 0 is no limit.
/// The first value comes from `peakgate --device-limit`.
void set_capacity(std::int64_t bytes);

}  // namespace peakgate::sim
