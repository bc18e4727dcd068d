// The probe takes its memory straight from the kernel, so that the program's heap is laid out as it
// would be unmeasured.
#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "probe/sync.h"

namespace peakgate::probe {

/// Zeroed, and resident at once, so that the size to leave out of `rss` is known. Null if refused.
template <typename T>
T* map_own_pages(std::size_t bytes = sizeof(T)) {
  const KeepErrno keep_errno;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<T*>(pages);
}

}  // namespace peakgate::probe
