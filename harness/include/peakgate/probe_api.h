// The C functions, beside the marks, that a program may call in the probe. They are weak: look
// them up with peakgate::detail::find_in_probe. A changed signature gets a new version suffix.
#pragma once

#include <cstdint>

#include "peakgate/marks.h"

extern "C" {

struct peakgate_pool_peak_v1 {
  char pool[24];  // NOLINT(modernize-avoid-c-arrays)
  std::int64_t peak;
};

/// Writes each measured pool's peak in the latest epoch, and returns how many it wrote.
__attribute__((weak, visibility("default"))) int peakgate_epoch_peaks_v1(
    peakgate_pool_peak_v1* peaks, int capacity);

/// For the simulated device, whose memory is really the host's: keeps `bytes` more (or fewer) of
/// resident memory out of `rss` and `private`. Call it before mapping and after unmapping.
__attribute__((weak, visibility("default"))) void peakgate_simulated_pages_v1(std::int64_t bytes);
}
