// The open watches, which the ledger tells of every block. One lock guards them all; a program that
// has none never takes it.
#pragma once

#include <atomic>
#include <cstdint>

#include "probe/ledger/block_table.h"

namespace peakgate::probe::watches {

/// A bit for each slot that some watch follows.
inline constinit std::atomic<std::uint32_t> watched_slots = 0;

inline bool follow(Block block) {
  return ((std::uint64_t{watched_slots.load(std::memory_order_relaxed)} >> block.slot) & 1) != 0;
}

// These need InProbe. `add` reads the stack, so it is called with no lock held.
void add(Block block);
void remove(Block block);

/// Call it outside the probe.
void note_backward();

/// For the child of a fork, where another thread's change may be half made.
void abandon_all();

}  // namespace peakgate::probe::watches
