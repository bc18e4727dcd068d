// Calls Python at the moment when memory that is to be explained is held.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/layout.h"

namespace peakgate::probe::alarm {

inline constinit std::atomic<void (*)()> bell = nullptr;

inline bool is_set() { return bell.load(std::memory_order_relaxed) != nullptr; }

/// Rings once, when the process has taken `samples` samples and `slot` holds `level` bytes, or at
/// the next sample if it never does. `ring` must not allocate or wait.
void set(record::Slot slot, std::int64_t samples, std::int64_t level, void (*ring)());

void note_sample();

/// After an allocation, outside the probe.
void check(record::Slot slot);

/// For the child of a fork, which counts its own samples.
void reset();

}  // namespace peakgate::probe::alarm
