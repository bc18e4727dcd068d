#pragma once

#include <cstddef>

namespace peakgate::probe {

/// The size of the host tensor that this thread is allocating, or 0. LibTorch gets the storage from
/// posix_memalign, whose hook clears this and leaves the block out of `heap`. A scope guard would
/// not do: LibTorch throws when it fails, and the probe has no unwinding code.
[[gnu::tls_model(
    "initial-exec")]] inline thread_local constinit std::size_t tensor_being_allocated = 0;

}  // namespace peakgate::probe
