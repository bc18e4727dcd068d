#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/measurement.h"

namespace peakgate {

enum class Shape : std::uint8_t { kNone, kLeak, kAccumulation, kCarryOver, kSpike, kPlateau };

constexpr std::string_view name_of(Shape shape) {
  constexpr std::array kNames{"", "leak", "accumulation", "carry_over", "spike", "plateau"};
  return kNames[static_cast<std::size_t>(shape)];
}

enum class Measure : std::uint8_t { kPeak, kEnd, kGrowth };

constexpr std::string_view name_of(Measure measure) {
  return std::array{"peak", "end", "growth"}[static_cast<std::size_t>(measure)];
}

/// Growth is a warning with no baseline. The other shapes are facts that only a baseline can judge.
constexpr bool is_growth(Shape shape) {
  return shape == Shape::kLeak || shape == Shape::kAccumulation;
}

/// A shape in one pool of one process.
struct Finding {
  Shape shape = Shape::kNone;
  std::string pool;
  std::string process;
  int epoch = 0;      // Where it first shows.
  std::string phase;  // Where the memory is born.
  Bytes bytes = 0;
  std::int64_t blocks = 0;
  double bytes_per_step = 0;
  double blocks_per_step = 0;
  std::string held_through;  // For a carry-over: the phase that pays for it.
  /// An accumulation that a side phase, such as validation, frees before it ends. That is the
  /// phase's working memory: it is gated as growth, but not shown as a warning.
  bool is_contained = false;
  /// An accumulation that a carry-over finding stands for.
  bool is_carried_over = false;
  /// An accumulation that is freed in the middle of its phase, as by a cache or the collector.
  bool is_freed_midway = false;
  /// Growth of a Python heap that a healthy interpreter could show: gated, but no warning.
  bool is_drift = false;
  /// Growth of a Python heap that the collector accounts for: not a warning, and never accepted.
  bool is_garbage = false;
  /// A plateau that has risen again shortly before the end.
  bool is_open = false;
  Attribution cause;
};

/// A leak or accumulation, as far as the gate cares.
struct Growth {
  std::string pool;
  std::string phase;
  Shape shape = Shape::kNone;
  Bytes bytes_per_step = 0;    // Rounded up.
  double blocks_per_step = 0;  // To two decimals.

  static Growth of(const Finding& finding) {
    return {.pool = finding.pool,
            .phase = finding.phase,
            .shape = finding.shape,
            .bytes_per_step = std::llround(std::ceil(finding.bytes_per_step)),
            .blocks_per_step = std::round(finding.blocks_per_step * 100) / 100};
  }
  bool operator==(const Growth&) const = default;
};

}  // namespace peakgate
