// The growth of `heap` that passes by default, in bytes a step. The gate, pytest's marker and the
// GoogleTest assertion all go by it. docs/measurements.md has the noise that it stands above.
#pragma once

#include <cstdint>

namespace peakgate::record {

/// 256 bytes a step must fail, and a measured slope can be a few bytes low.
inline constexpr std::int64_t kHeapAllowance = 240;

/// An interpreter fills caches of its own for a long time. 1 KiB a step must fail.
inline constexpr std::int64_t kPythonHeapAllowance = 1023;

}  // namespace peakgate::record
