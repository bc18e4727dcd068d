// Where things lie in a trace.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// A trace by phase, so that the work on one phase does not grow with the number of the others.
class Phases {
 public:
  struct Phase {
    std::vector<std::size_t> stretches;
    std::vector<std::size_t> intervals;
    std::int64_t steps = 0;
  };
  using Levels = std::vector<std::optional<std::int64_t>>;

  /// The trace must outlive this.
  explicit Phases(const Trace& trace);

  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] const std::string& main() const { return main_; }
  [[nodiscard]] const Phase& operator[](const std::string& name) const;

  /// What a slope in the phase is counted by: its own steps, or the main phase's if it has none.
  [[nodiscard]] std::int64_t steps_for(const std::string& name) const {
    return (*this)[(*this)[name].steps > 0 ? name : main_].steps;
  }

  /// The names of those that have steps, but for `setup`.
  [[nodiscard]] std::vector<std::string> with_steps() const;

  /// After each interval, the lowest that the pool's bytes or blocks fall in the rest of its epoch.
  [[nodiscard]] const Levels& lowest_ahead(const std::string& pool, bool in_bytes) const;

 private:
  const Trace& trace_;
  std::string main_;
  std::map<std::string, Phase> phases_;
  std::map<std::pair<std::string, bool>, Levels> lowest_ahead_;
};

/// What is freed elsewhere, as when the program ends, says nothing of its habits.
inline bool shows_releases(const Interval& interval) {
  return interval.place == Interval::Place::kInside || interval.wraps_up;
}

/// Where in training an interval lies.
Moment moment_of(const Trace& trace, std::size_t interval);

/// What each pool held at the end of an interval.
ByPool<Held> live_after(const Trace& trace, std::size_t interval);

}  // namespace peakgate
