// What `peakgate fit` has tried, as plain data, and which value it tries next.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/peak/composition.h"

namespace peakgate {

struct RunResult;

/// `high` is one of its values.
struct Range {
  std::string name;  // Empty if no number is varied; then it has one value.
  std::int64_t low = 1;
  std::int64_t high = 1;
  std::int64_t stride = 1;
};

struct Trial {
  enum class End : std::uint8_t { kFits, kRunsOut, kFails };

  std::int64_t value = 0;
  End end = End::kFails;
  std::string reason;  // Where it ran out, as in "in backward of lm_head", or why it failed.
  std::int64_t steps = 0;
  // The rest is of the search's memory. If the trial ran out, it is as far as that got.
  Bytes needed = 0;
  Bytes taken = 0;   // As in Room.
  Bytes wasted = 0;  // What the allocator had, and could not use, when it ran out.
  ByKind kinds{};
  std::string stage;             // Of the peak.
  std::vector<ByKind> timeline;  // Not kept in a result.
};

constexpr std::string_view name_of(Trial::End end) {
  return std::array{"fits", "out_of_memory", "failed"}[static_cast<std::size_t>(end)];
}

/// One card, with one choice from each list of values.
struct Search {
  std::string device;
  std::string memory;  // For people: the card's name, or the limit.
  Environment choices;
  Bytes capacity = 0;
  Bytes limit = 0;  // The same, less the headroom.
  bool is_on_host = false;
  std::vector<Trial> trials;  // In their order. All that fit are below all that ran out.

  /// Each is null if there is none.
  [[nodiscard]] const Trial* largest() const;
  [[nodiscard]] const Trial* smallest_too_large() const;
  [[nodiscard]] const Trial* failure() const;

  /// By value.
  [[nodiscard]] std::vector<const Trial*> fitting() const;
};

struct Fit {
  Range range;
  double headroom = 0;
  std::vector<Search> searches;
};

/// `asks_of_host` is false if the host's limit only guards the machine.
Trial trial_of(const RunResult& run, std::int64_t value, const Search& search, bool asks_of_host);

/// None once the search has its answer, or a trial has failed.
std::optional<std::int64_t> next_value(const Search& search, const Range& range);

/// The line through the largest value that fits and one below it.
struct FitLine {
  double fixed = 0;
  double per_unit = 0;
  Kind kind = Kind::kOther;  // Which has most of a unit.
  double share = 0;          // Its share.
  bool is_flat = false;      // No value that fits needs notably more than the smallest.
};

/// None unless two values fit.
std::optional<FitLine> slope_of(const Search& search);

}  // namespace peakgate
