// Device memory as addresses and a count, and page-locked host memory. Safe from any thread.
//
// A device address is reserved in the process and has no page behind it, so it costs nothing, and
// the host faults on it as it does with a card.
#pragma once

#include <cstddef>
#include <optional>

#include "virtual_gpu/contents.h"

namespace peakgate::virtual_gpu::memory {

/// The unit in which the driver takes memory from a card.
inline constexpr std::size_t kPageBytes = std::size_t{2} << 20;

struct Block {
  Address start = 0;
  std::size_t bytes = 0;
  int device = 0;
  std::size_t requested = 0;
};

/// Takes no lock.
bool is_device_address(Address address);

/// Addresses and memory together, as cudaMalloc gives them. 0 if the device is too full.
Address allocate(int device, std::size_t bytes);

/// Addresses alone, for the driver's virtual-memory calls. 0 if there are none left.
Address reserve(int device, std::size_t bytes);

/// Undoes either. False if no block starts there.
bool release(Address start);

std::optional<Block> block_at(Address address);

/// Memory alone. `take` is false if the device is too full.
bool take(int device, std::size_t bytes);
void give_back(int device, std::size_t bytes);

std::size_t free_bytes(int device);

void pin(const void* start, std::size_t bytes);
/// Returns the size that was pinned there, or 0.
std::size_t unpin(const void* start);
bool is_pinned(const void* address);

/// Copies between any two places, of the host or a device.
void copy(void* to, const void* from, std::size_t bytes);
void fill(void* to, std::span<const std::byte> pattern, std::size_t bytes);

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace peakgate::virtual_gpu::memory
