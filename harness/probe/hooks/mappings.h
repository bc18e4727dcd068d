// What the program maps: files in /dev/shm, which are in `shared`, and others, in `mapped`.
//
// In a Python program, tensor storage in /dev/shm is also in `cpu`, and counts in one process: a
// loader's batch in the process that it is handed to, and any other in the process that made it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace peakgate::probe::mappings {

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
void count_received(Mapping mapping);

/// Those of storage that has been received and not yet counted.
std::int64_t descriptors_in_flight();

/// For the child of a fork.
void abandon();

}  // namespace peakgate::probe::mappings
