// Turns the ledger's state into entries of the log. The timeline serialises these calls.
#pragma once

#include <cstddef>

#include "peakgate/probe_api.h"
#include "record/entries.h"

namespace peakgate::probe::sampler {

/// Closes the interval since the last sample. The last `later_steps` steps are left to the next.
void sample(std::int64_t later_steps = 0);

/// Begins the next step.
void end_step(bool with_sample);

/// Logs who holds what as a stretch ends, and begins the next.
void end_stretch();

/// The same, but as of the last end_step(), so that the next stretch has all that came since.
void end_stretch_at_last_step();

/// Logs what each site holds, as of the last sample.
void take_census();

/// The same as a stretch ends. Late in a long run, most are skipped unless they set a new peak.
void take_census_if_due();

/// The same between samples, once a pool is well past its last census, so that a process that is
/// killed has its lines. Call it outside the probe.
void take_census_if_risen(record::Slot slot);

/// Logs that an allocator has refused a request for `bytes`, and is about to throw. `entry` has
/// what else is known of a GPU. Call it outside the probe.
void log_refusal(record::Slot slot, std::size_t bytes, record::OutOfMemoryEntry entry = {});

/// A pool's figures between two samples. Its next peak starts here. Needs a Pause.
record::ReadingEntry take_reading(record::Slot slot);

/// For the child of a fork.
void reset();

void restart_epoch_peaks();
int epoch_peaks(peakgate_pool_peak_v1* peaks, int capacity);

}  // namespace peakgate::probe::sampler
