// What `peakgate doctor` and its programs agree on: each phase named after a pool allocates
// kKnownBytes there, just after a phase that allocates nothing.
#pragma once

#include <cstddef>
#include <string>

#include "peakgate/marks.h"

namespace peakgate::selftest {

/// A whole number of the CUDA allocator's 2 MiB units, and large enough for a segment of its own.
inline constexpr std::size_t kKnownBytes = std::size_t{64} << 20;

inline std::string idle_phase_before(const std::string& pool) { return "before " + pool; }

/// `allocate` takes the given bytes and gives them back.
template <typename Allocate>
void show_known_allocation(const std::string& pool, Allocate allocate) {
  allocate(1);  // Lazy set-up is not part of the figure.
  {
    const Phase idle(idle_phase_before(pool));
  }
  const Phase phase(pool);
  allocate(kKnownBytes);
}

}  // namespace peakgate::selftest
