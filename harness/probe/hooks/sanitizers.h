// A sanitizer's allocator judges a call by its caller and by which function it is. The heap hooks
// therefore hand each call straight on, in a tail call, and `heap` is not measured.
#pragma once

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t __sanitizer_get_allocated_size(
    const volatile void* block);

namespace peakgate::probe {

/// Only the sanitizers that replace malloc have that function.
inline bool sanitizer_has_heap() { return __sanitizer_get_allocated_size != nullptr; }

}  // namespace peakgate::probe
