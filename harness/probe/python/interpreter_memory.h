#pragma once

#include <array>
#include <span>

namespace peakgate::probe::python {

using Memory = std::span<int>;

/// Where to search for those of the interpreter's variables that no function gives.
std::array<Memory, 2> interpreter_memory();

}  // namespace peakgate::probe::python
