#pragma once

#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

struct GpuList {
  std::vector<Gpu> gpus;  // In CUDA's order, so CUDA_VISIBLE_DEVICES applies.
  std::string problem;    // Why there are none.
};

/// Asks the driver in a child process: it starts threads, and peakgate must be able to fork.
GpuList list_gpus();

}  // namespace peakgate
