// The pools that come from the kernel: `rss` and `private`. The timeline serialises these calls.
#pragma once

#include <cstdint>

namespace peakgate::probe::resident {

/// Brings both pools up to date in the ledger, and restarts the kernel's high-water mark. Where
/// the mark cannot be read or restarted, the pools stay unmeasured.
void read();

/// Whether a page fault has come since the last call; without one, neither pool can have risen.
/// A tenth of the cost of read().
bool may_have_risen();

/// Forgets the resident peak since the last read(). False if the kernel refuses.
bool restart_high_water_mark();

/// In the child of a fork, whose peak the kernel starts afresh.
void begin_new_process();

/// Keeps `bytes` more, or fewer, out of both pools. Call it before mapping and after unmapping.
void leave_out(std::int64_t bytes);

/// From now on, some anonymous pages may be shared with another process.
void note_fork();

/// In the child of a fork: a shared page becomes private only when this process writes to it, not
/// when the others let go of it.
void count_only_own_pages();

std::int64_t monotonic_ns();

}  // namespace peakgate::probe::resident
