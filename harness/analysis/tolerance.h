#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "analysis/measurement.h"
#include "analysis/pools.h"

namespace peakgate {

struct Tolerance {
  double share = 0;
  Bytes floor = 0;
  Bytes growth = 0;  // Bytes a step, above the baseline's own slope.

  /// How far a figure may be above the baseline's.
  [[nodiscard]] Bytes allowance(Bytes baseline) const {
    constexpr double kLargest = 0x1p60;  // Keeps sums of figures and allowances from overflowing.
    return std::max(floor,
                    static_cast<Bytes>(std::min(share * static_cast<double>(baseline), kLargest)));
  }
};

/// The rise that fails wherever in a run it happens.
inline constexpr Tolerance kWholeRunTolerance{.share = 0.10, .floor = (32 << 20) - 1};

/// By pool family. docs/gate.md says how the defaults were calibrated.
struct Tolerances {
  std::map<std::string, Tolerance> by_family{
      {"cpu", {.share = 0.01}},
      {"sim", {.share = 0.01}},
      {"cuda", {.share = 0.01}},
      {"reserved", {.share = 0.05, .floor = 20 << 20}},  // One of the allocator's large segments.
      // 256 bytes a step must fail, and a measured slope can be a few bytes low.
      {"heap", {.share = 0.05, .floor = 128 << 10, .growth = 240}},
      {"rss", {.share = 0.10, .floor = 24 << 20}},
      {"private", {.share = 0.10, .floor = 24 << 20}},
  };

  /// An interpreter's heap moves with a progress bar or a log line. The suite file sets both heaps.
  Tolerance python_heap{.share = 0.05, .floor = 1 << 20, .growth = 1023};

  /// A pool of a later release gets no tolerance.
  [[nodiscard]] Tolerance of(const std::string& pool, bool is_python = false) const {
    if (is_python && pool == "heap") return python_heap;
    const auto found = by_family.find(pool_family(pool));
    return found == by_family.end() ? Tolerance{} : found->second;
  }
};

}  // namespace peakgate
