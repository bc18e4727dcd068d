#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/detect/climb.h"
#include "analysis/finding.h"
#include "analysis/phases.h"

namespace peakgate {

/// One pool at the ends of one phase's steps, through all epochs, parted into what comes back and
/// what stays.
///
///     level       /|     /|    /    The series is cut into ramps, each from a trough up to a
///           /|   / |    / |   /     release. A ramp that was released may be an accumulation.
///          / |  /  |   /  o--o      The troughs (o), with the last ramp if nothing releases it,
///         /  o-o   o--o             are the lasting points. Their rises are a leak if they go
///        o                          on, and a plateau if they stop.
///
/// Bytes alone cannot tell kept blocks from batches that get longer, so the count of live blocks is
/// the first evidence. Bytes count only where they could not be batches. That is so of those born
/// before the step, but they are not enough: a longer batch and a tensor that is concatenated onto
/// are both newborn.
class StepSeries {
 public:
  enum class Watch : std::uint8_t {
    kBlocks,
    kFewestBlocks,  // In each sixteenth of a stretch: shows a pile under a count that fluctuates.
    kBytes,
    kSurvivors,  // The bytes born before the step. They replace blocks under uneven leftovers.
  };

  /// The phases must outlive the series, and have a step in `phase`.
  StepSeries(const Phases& phases, std::string pool, std::string phase, Watch watch);
  StepSeries(const StepSeries&) = delete;
  StepSeries& operator=(const StepSeries&) = delete;

  [[nodiscard]] const Phases& phases() const { return phases_; }
  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] const std::string& pool() const { return pool_; }
  [[nodiscard]] const std::string& phase() const { return phase_; }
  [[nodiscard]] Watch watch() const { return watch_; }
  [[nodiscard]] Points points() const { return points_; }
  [[nodiscard]] const std::vector<Points>& released_ramps() const { return released_ramps_; }
  [[nodiscard]] Points lasting_points() const { return lasting_points_; }
  [[nodiscard]] const std::vector<Rise>& rises() const { return rises_; }

  /// The slope of what is never released, whether or not it is regular enough to be a leak.
  [[nodiscard]] std::optional<Finding> drift() const;

  /// What the median step adds, whether or not it is regular enough to be an accumulation.
  [[nodiscard]] std::optional<Finding> usual_gain() const;

  [[nodiscard]] std::int64_t steps() const { return points_.empty() ? 1 : points_.back().step; }

  /// It fell just once, and that was taken for chance.
  [[nodiscard]] bool has_lone_release() const { return has_lone_release_; }

  /// What each step leaves in the heap until the next keeps rising and falling, as an RNN's graph
  /// does. That would hide slow growth, or line up as some.
  [[nodiscard]] bool has_uneven_leftovers() const { return has_uneven_leftovers_; }

  /// The least increase that is not the pool's own jitter.
  [[nodiscard]] std::int64_t quantum() const;
  [[nodiscard]] bool is_released_before(Points ramp, std::size_t end_interval) const;
  [[nodiscard]] bool is_released_in_its_epoch(Points ramp) const;
  [[nodiscard]] bool is_growing_container(std::span<const Rise> rises) const;
  [[nodiscard]] bool is_clear_of_noise(std::int64_t climb) const;
  [[nodiscard]] Finding finding(Shape shape, const Point& first) const;

 private:
  [[nodiscard]] bool is_in_bytes() const {
    return watch_ == Watch::kBytes || watch_ == Watch::kSurvivors;
  }
  [[nodiscard]] std::int64_t level_of(const Reading& reading) const;
  [[nodiscard]] bool is_only_copied(std::span<const Rise> rises) const;
  void leave_out_uneven_batches();
  void mark_releases_between_visits();
  void settle_last_ramp();
  [[nodiscard]] std::optional<Points> pile_beside_lone_release() const;

  const Phases& phases_;
  const Trace& trace_ = phases_.trace();
  bool has_lone_release_ = false;
  std::string pool_;
  std::string phase_;
  Watch watch_;
  bool has_uneven_leftovers_;
  std::vector<Point> points_;
  std::vector<Points> released_ramps_;
  std::vector<Point> lasting_points_;  // The points whose level says what is never released.
  std::vector<Rise> rises_;
};

}  // namespace peakgate
