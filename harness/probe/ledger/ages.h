// When blocks were born: in this step, earlier in this stretch, or in which stretch before it.
#pragma once

#include <cstdint>

#include "probe/ledger/lanes.h"

namespace peakgate::probe::ages {

/// The birth of a block that is born now. It changes only in a Pause.
inline constinit std::uint32_t now = 0;

/// The heap that this thread has freed of the blocks born before this step.
struct Freed {
  std::int64_t of_start_up = 0;  // Born before the first step's end.
  std::int64_t of_steps = 0;
};
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Freed freed;

void end_first_step();

/// How many stretches ago the block was born; kCohorts if longer ago than they go back.
std::uint32_t stretches_since(Block block);

/// For a block from before this step. `change` is negative if it dies. Needs the lane.
void count_older(Lane& lane, Block block, record::Amount change);

// These need a Pause.

/// The part of a pool that was born before this step.
record::Amount before_step(record::Slot slot);

/// Blocks born from now on belong to a new step.
void begin_step();

/// Blocks born since begin_step() belong to a new cohort.
void begin_stretch_with_step();

}  // namespace peakgate::probe::ages
