#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "probe/own_pages.h"

namespace peakgate::probe {

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15;
  return hash ^ (hash >> 29);
}

/// From a 64-bit hash to an id from 1 to 2^24 - 1. Two keys with the same hash are taken to be one.
/// Any thread may look up at any time; one at a time may add, and it must stay under kRoom.
class IdMap {
 public:
  static constexpr std::size_t kPlaces = 1 << 18;
  static constexpr std::size_t kRoom = kPlaces * 3 / 4;
  static constexpr std::size_t kBytes = kPlaces * sizeof(std::uint64_t);

  /// Takes its pages. False if the kernel refuses.
  bool open() {
    places_.store(map_own_pages<std::uint64_t>(kBytes));
    return is_open();
  }

  /// No other thread may be using it.
  void close() {
    if (is_open()) munmap(places_.exchange(nullptr), kBytes);
  }

  [[nodiscard]] bool is_open() const { return places_.load() != nullptr; }

  /// 0 if it is not there.
  [[nodiscard]] std::uint32_t find(std::uint64_t hash) const {
    if (!is_open()) return 0;
    // An empty place may be given to another key just after it was found.
    const std::uint64_t entry = place_of(hash).load(std::memory_order_acquire);
    return ((entry ^ hash) & ~kIdMask) == 0 ? entry & kIdMask : 0;
  }

  void add(std::uint64_t hash, std::uint32_t id) {
    place_of(hash).store((hash & ~kIdMask) | id, std::memory_order_release);
  }

 private:
  static constexpr std::uint64_t kIdMask = (1 << 24) - 1;

  [[nodiscard]] std::atomic_ref<std::uint64_t> place_of(std::uint64_t hash) const {
    for (std::size_t index = hash;; ++index) {
      const auto place = shared(places_.load()[index % kPlaces]);
      const std::uint64_t entry = place.load(std::memory_order_relaxed);
      if (entry == 0 || ((entry ^ hash) & ~kIdMask) == 0) return place;
    }
  }

  std::atomic<std::uint64_t*> places_ = nullptr;
};

}  // namespace peakgate::probe
