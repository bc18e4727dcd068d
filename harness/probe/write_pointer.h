#pragma once

#include <cstdint>

namespace peakgate::probe {

/// Stores a pointer in a loaded object's data, even where the loader has made that read-only.
/// False if the kernel refuses.
[[nodiscard]] bool write_pointer(std::uintptr_t place, std::uintptr_t value);

}  // namespace peakgate::probe
