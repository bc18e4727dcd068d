// The live blocks that have left their nursery. Thread-safe; the caller holds a lane.
#pragma once

#include <cstdint>

#include "probe/ledger/nursery.h"
#include "probe/page_vector.h"
#include "record/layout.h"

namespace peakgate::probe::old_blocks {

void prefetch(std::uint64_t address);

/// Returns the block that had the same address, if any. With no memory, it fails the record.
Tracked insert(const Tracked& tracked);

/// Empty if there is none.
Tracked erase(std::uint64_t address);

// These need all the lanes.

/// Empty if there is none.
Block at(std::uint64_t address);

void copy_shares(record::Slot slot, PageVector<Block>& shares);

/// Whether the tables are far larger than `live_blocks` need.
bool are_oversized(std::int64_t live_blocks);
void shrink();

void forget_shares();
void forget_all();

}  // namespace peakgate::probe::old_blocks
