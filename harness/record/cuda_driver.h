// The few calls of NVIDIA's driver that name a GPU, for the probe and the runner. The driver is
// opened at run time, so that nothing of CUDA is needed to build.
#pragma once

#include <dlfcn.h>

#include <cstddef>

#include "record/header.h"

namespace peakgate::record {

inline constexpr const char* kCudaDriver = "libcuda.so.1";

/// Returns the function's CUresult, where 0 is success, or -1 if the driver lacks it.
template <typename... Arguments>
int call_driver(void* driver, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  return function == nullptr ? -1 : function(arguments...);
}

/// The driver must have been initialised. What it does not tell stays empty.
inline GpuInfo describe_gpu(void* driver, int index) {
  GpuInfo gpu;
  int device = 0;
  if (call_driver(driver, "cuDeviceGet", &device, index) != 0) return gpu;
  call_driver(driver, "cuDeviceGetName", gpu.model.data(), static_cast<int>(gpu.model.size() - 1),
              device);
  call_driver(driver, "cuDeviceGetUuid", gpu.uuid.data(), device);
  std::size_t memory = 0;
  call_driver(driver, "cuDeviceTotalMem_v2", &memory, device);
  gpu.memory = static_cast<std::int64_t>(memory);
  return gpu;
}

}  // namespace peakgate::record
