// Where the process's counters are: in static storage at first, then in the mapped record.
#pragma once

#include <atomic>
#include <cstdint>

#include "probe/sync.h"
#include "record/header.h"

namespace peakgate::probe::counters {

inline constinit record::Header unmapped;
inline constinit std::atomic<record::Header*> current = &unmapped;

inline record::Header& header() { return *current.load(std::memory_order_acquire); }

inline void activate(record::Slot slot) {
  if (!header().active().contains(slot)) {
    shared(header().active_bits).fetch_or(std::uint64_t{1} << slot);
  }
}

inline void raise_peak(record::Slot slot, std::int64_t level) {
  const auto peak = shared(header().pools[slot].peak);
  for (std::int64_t old = peak.load(kRelaxed); level > old;) {
    if (peak.compare_exchange_weak(old, level, kRelaxed)) break;
  }
}

/// Sets a pool that is read rather than counted.
inline void set_level(record::Slot slot, std::int64_t bytes, std::int64_t peak) {
  shared(header().pools[slot].live.bytes).store(bytes, kRelaxed);
  raise_peak(slot, bytes > peak ? bytes : peak);
  activate(slot);
}

/// Keeps `bytes` more, or fewer, of the probe's own pages out of `rss` and `private`.
inline void leave_out(std::int64_t bytes) {
  shared(header().foreign_resident_bytes).fetch_add(bytes, kRelaxed);
}

/// Keeps the first reason why the record cannot be trusted.
inline void fail(int error) {
  std::int32_t none = 0;
  shared(header().failure).compare_exchange_strong(none, error);
}

}  // namespace peakgate::probe::counters
