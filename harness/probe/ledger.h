// The counters: which blocks are live, and each pool's level and peak.
//
// Thread-safe with no global lock: a block takes the lock of one shard, picked by its address, and
// the totals are atomic. Every change of level is compared with the peak, so none is missed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "probe/block_table.h"
#include "record/layout.h"

namespace peakgate::probe::ledger {

/// Static storage at first, then the mapped record.
record::Header& header();

/// Counts a new block. Null is ignored.
void add(record::Slot slot, const void* address, std::size_t bytes);

/// Call before the block is released, or another thread could be given its address first.
/// Returns an empty block for an address that is not counted.
Block remove(const void* address);

/// Undoes remove().
void restore(Block block);

/// Sets a pool that is read rather than counted.
void set_level(record::Slot slot, std::int64_t bytes, std::int64_t peak);

/// Returns the pool's figures, and starts its next peak from the present level.
record::ReadingEntry take_reading(record::Slot slot);

/// Keeps `bytes` more, or fewer, of the probe's own pages out of `rss` and `private`.
void leave_out(std::int64_t bytes);

/// Visits the live blocks of a pool that have a site, until `visit` returns false. A share has what
/// the block stands for as its `bytes`, and its site as its `birth`. Needs InProbe.
bool for_each_share(record::Slot slot, bool (*visit)(void* context, Block share), void* context);

/// Keeps the first reason why the record cannot be trusted.
void fail(int error);

/// Stops all counting, for the functions below and across fork.
struct AllShards {
  static void lock();
  static void unlock();
};

/// Blocks born from now on belong to a new step. Needs AllShards.
void begin_step();

/// Blocks born since begin_step() belong to a new cohort. Needs AllShards.
void begin_stretch_with_step();

/// For the child of a fork, whose log has none of its parent's stacks. Needs AllShards.
void forget_sites();

/// Leaves what the child of a fork has inherited to its parent's count. Needs AllShards.
void forget_all();

/// Carries the counters over to `target`, and counts there. Needs AllShards.
void move_to(record::Header& target);

/// Moves the counters to static storage if they are in a mapping that the child of a fork must
/// leave to its parent. Needs AllShards from before the fork until after finish_fork_in_child().
void prepare_fork();
void finish_fork_in_child();

}  // namespace peakgate::probe::ledger
