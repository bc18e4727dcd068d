#pragma once

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t __sanitizer_get_allocated_size(
    const volatile void* block);

namespace peakgate::probe {

/// Only the sanitizers that replace malloc have that function. Their allocator judges a call by its
/// caller and by which function it is. The heap hooks therefore hand each call straight on, in a
/// tail call, and `heap` is not measured.
inline bool sanitizer_has_heap() { return __sanitizer_get_allocated_size != nullptr; }

/// The size of the host tensor that this thread is allocating, or 0. LibTorch gets the storage from
/// posix_memalign, whose hook clears this and leaves the block out of `heap`. A scope guard would
/// not do: LibTorch throws when it fails, and the probe has no unwinding code.
[[gnu::tls_model(
    "initial-exec")]] inline thread_local constinit std::size_t tensor_being_allocated = 0;

}  // namespace peakgate::probe
