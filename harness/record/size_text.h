#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>

namespace peakgate::record {

/// "512 B", "1.50 MiB". It allocates nothing, so the probe can use it too.
inline std::array<char, 24> size_text(std::int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; std::abs(value) >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  const int decimals = (std::abs(value) < 10 ? 1 : 0) + (std::abs(value) < 100 ? 1 : 0);
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : decimals, value, kUnits[unit]);
  return text;
}

}  // namespace peakgate::record
