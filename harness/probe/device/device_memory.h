// Gives each block of a GPU its pool. Thread-safe.
//
//     driver -+- for PyTorch's allocator: cuda:N/reserved, in which lie the tensors of cuda:N
//             +- for anyone else:         cuda:N/other
//
// Page-locked host memory parts in the same way, but what others take is in `pinned` too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace peakgate::probe::device_memory {

/// A device past the last slot makes the record incomplete, and gives false.
bool has_slots(int device);

// What an allocator of PyTorch's does. It may hold its own lock, so nothing calls back into it.

void add_tensor(int device, void* block, std::size_t bytes);
void remove_tensor(void* block);
/// Counts what the hooks on the driver have not seen of the allocator's own total.
void confirm_reserved(int device, std::size_t bytes);
void note_refusal(int device, std::size_t bytes);

// What the driver does.

inline constexpr int kHost = -1;  // In the place of a device.

struct Request {
  int device = kHost;
  std::size_t bytes = 0;
  bool is_handle = false;  // Of memory that has no address yet.
};

bool fits_limit(const Request& request);
void note_granted(const Request& request, std::uint64_t block);
void note_denied(const Request& request);
/// Call it before the driver is.
void note_freed(std::uint64_t block, bool is_handle);

/// What the allocator takes while a graph is captured belongs to that graph's pool.
void note_capture(bool begins);

}  // namespace peakgate::probe::device_memory
