// Turns the ledger's state into entries of the log. The timeline serialises these calls.
#pragma once

#include "peakgate/probe_api.h"

namespace peakgate::probe::sampler {

/// Closes the interval since the last sample.
void sample(bool at_step_end);

/// Logs who holds what as a stretch ends, and begins the next.
void end_stretch();

void restart_epoch_peaks();
int epoch_peaks(peakgate_pool_peak_v1* peaks, int capacity);

}  // namespace peakgate::probe::sampler
