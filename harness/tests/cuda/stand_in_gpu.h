// The GPUs that the stand-ins pretend to have. Their name keeps any baseline made on them apart
// from a real one.
#pragma once

#include <cstddef>

namespace stand_in {

inline constexpr int kDevices = 2;
inline constexpr const char* kModel = "Stand-in GPU";
inline constexpr std::size_t kMemory = std::size_t{11} << 30;

}  // namespace stand_in
