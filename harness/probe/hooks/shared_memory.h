// Tensor storage in shared memory, which LibTorch maps rather than allocates.
//
// In a Python program each mapping is counted in the `cpu` pool of one process: a loader's batch in
// the process that it is handed to, and any other in the process that made it.
#pragma once

#include <cstddef>
#include <span>

namespace peakgate::probe::shared_memory {

struct Mapping {
  void* address = nullptr;
  std::size_t bytes = 0;
};

/// Until this is called, the hooks go straight to the kernel: allocators map before dlsym works.
void find_real_functions();

/// This process is a loader's worker, and what it shares is counted by the receiver.
void give_away_own();

/// Between the two calls, other processes' storage that this thread maps is listed and not counted.
/// When batches arrive is a matter of timing, but when they are handed over is not. One thread at a
/// time; the list lasts until the next call.
void begin_receiving();
std::span<const Mapping> end_receiving();

}  // namespace peakgate::probe::shared_memory
