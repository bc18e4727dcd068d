// Decodes CPython's line tables. PyCode_Addr2Line would do, but under a tracer it reads caches that
// another thread may be building; the tables themselves never change.
#pragma once

#include <cstdint>
#include <span>

namespace peakgate::probe::python_frames {

enum class LineFormat : std::uint8_t {
  kSteps,      ///< co_lnotab, to 3.9.
  kRanges,     ///< co_linetable of 3.10.
  kLocations,  ///< co_linetable from 3.11.
};

/// The line of the instruction `offset` bytes into the bytecode. One that the compiler made up has
/// no line of its own, and gets the last before it.
int line_at(LineFormat format, std::span<const std::uint8_t> table, int first_line, int offset);

}  // namespace peakgate::probe::python_frames
