#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

inline std::int64_t times(double slope, std::int64_t steps) {
  return std::llround(slope * static_cast<double>(steps));
}

// The two excuses that the gate, too, must know of.
inline constexpr const char* kDriftRule = "python_drift";
inline constexpr const char* kGarbageRule = "garbage";

/// In bytes a step, the most that a healthy interpreter's caches keep taking.
inline constexpr Bytes kSlowDrift = 2 << 10;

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
  std::string held_through;       // For a carry-over: the phase that pays for it.
  bool is_contained = false;      // A pile that a side phase, such as validation, frees by its end.
  bool is_carried_over = false;   // A pile that a side phase leaves for the main one.
  bool is_freed_midway = false;   // A pile that is freed in the middle of its phase.
  bool is_between_steps = false;  // A leak that the steps of its phase do not make.
  bool is_open = false;           // A plateau that has risen again shortly before the end.
  std::vector<std::string> excused_by;  // Names of rules, the one that says most first.
  Attribution cause;

  [[nodiscard]] bool is_drift() const { return std::ranges::count(excused_by, kDriftRule) > 0; }
  [[nodiscard]] bool is_garbage() const { return std::ranges::count(excused_by, kGarbageRule) > 0; }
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

struct Shapes {
  /// The leaks and accumulations in the tensor pools and the heap that the gate compares.
  std::vector<Finding> growth;
  /// The slope of a Python heap in each phase, whatever its shape. A baseline accepts it.
  std::vector<Growth> drift;
  /// The most of one of those slopes that may be garbage.
  double drift_in_doubt = 0;
  /// What is worth telling a person, in the order of sort_findings.
  std::vector<Finding> findings;
  /// What a rule has kept out of `findings`. It may still be among `growth`.
  std::vector<Finding> excused;
};

/// Puts tensor pools and `heap` before the pools that follow them, growth before facts, and large
/// before small.
void sort_findings(std::vector<Finding>& findings);

}  // namespace peakgate
