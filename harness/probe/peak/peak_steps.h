// Keeps, for each tensor pool, every tensor of the step in which the pool was highest.
//
// Nothing is copied when a step sets a new peak, so a leak costs no more than a healthy run. Each
// tensor has one record, with the times of its birth and death by a clock that ticks at each of
// them. A dead tensor's record is kept while the peak step or the open one has a part of its life:
//
//     |--- peak step ---|    ...    |--- open step ---
//        ----                          --           the open step's dead, until that step ends
//            ---------------                        kept, until another step is higher
//
// Only tensors that have a site are followed. Thread-safe; the lock is the innermost of the
// probe's.
#pragma once

#include <cstdint>

#include "probe/ledger/block_table.h"
#include "probe/peak/stages.h"

namespace peakgate::probe::peak_steps {

// All of these need InProbe.

void add(Block block, const stages::Birth& birth);
void remove(Block block);

/// At the end of a step or a stretch. Logs a peak step that is well above the last one logged, in
/// case the process is killed. Needs a Session.
void end_window();

/// Logs each pool's peak step. Needs a Session.
void log_all();

/// Says what the live tensor that begins at `address` is, in whichever pool.
void label(void* address, record::Label label, std::uint64_t module);

/// Whether the live tensors that no stage or label explains have grown notably since the last true
/// answer.
bool wants_labels();

/// For the child of a fork.
void abandon();

}  // namespace peakgate::probe::peak_steps
