// The tensors in `pinned`. Thread-safe.
//
// How far a loader's pinning thread is ahead is a matter of timing, so its blocks wait, under a
// ticket for each batch, and are counted when that batch is handed over.
#pragma once

#include <cstddef>
#include <cstdint>

namespace peakgate::probe::pinned {

void add(void* block, std::size_t bytes);
void remove(void* block);

/// What this thread pins from now on waits under `ticket`. With 0 it is counted at once.
void hold_under(std::uint64_t ticket);
void count_held(std::uint64_t ticket);

/// For the child of a fork.
void abandon();

}  // namespace peakgate::probe::pinned
