// How much of a card a run takes, and whether it leaves the share that it must.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/figures/profile.h"

namespace peakgate {

/// Of the fullest device of any process.
struct Room {
  std::string pool;
  Bytes capacity = 0;  // The card less the context, or the limit.
  Bytes needed = 0;    // Tensors and other libraries. No allocator could do with less.
  Bytes taken = 0;     // With the allocator's cache. With so much, nothing would have changed.
  std::optional<Bytes> needed_before;  // By the baseline.
  std::optional<double> headroom;      // The share that must stay free.

  [[nodiscard]] double free_share(Bytes used) const {
    return 1 - (static_cast<double>(used) / static_cast<double>(capacity));
  }
};

/// What may be used of `capacity`.
inline Bytes less_headroom(Bytes capacity, double headroom) {
  return std::max<Bytes>(1, static_cast<Bytes>(static_cast<double>(capacity) * (1 - headroom)));
}

/// Over the whole run; 0 for a pool that it lacks.
Bytes highest_of(const Profile& profile, const std::string& pool);

/// A room with no capacity for each device of the process.
std::vector<Room> rooms_of(const Profile& profile);

}  // namespace peakgate
