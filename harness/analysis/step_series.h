#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/climb.h"
#include "analysis/finding.h"
#include "analysis/phases.h"

namespace peakgate {

/// One pool at the ends of one phase's steps, through all epochs, and the growth that it shows.
///
/// Bytes alone cannot tell kept blocks from batches that get longer, so the count of live blocks is
/// the first evidence. Bytes count only where they could not be batches: a container that doubles,
/// a heap block or a copied tensor that grows evenly, or a climb that goes on from one epoch into
/// the next.
class StepSeries {
 public:
  enum class Watch : std::uint8_t {
    kBlocks,
    kFewestBlocks,  // In each sixteenth of a stretch: shows a pile under a count that fluctuates.
    kBytes,
  };

  /// The phases must outlive the series, and have a step in `phase`.
  StepSeries(const Phases& phases, std::string pool, std::string phase, Watch watch);
  StepSeries(const StepSeries&) = delete;
  StepSeries& operator=(const StepSeries&) = delete;

  [[nodiscard]] std::optional<Finding> accumulation() const;

  /// A leak made by this phase's own steps.
  [[nodiscard]] std::optional<Finding> own_leak() const;

  /// A leak that shows in this series, wherever it is made.
  [[nodiscard]] std::optional<Finding> any_leak() const;

  /// The slope of what is never released, whether or not it is regular enough to be a leak.
  [[nodiscard]] std::optional<Finding> drift() const;

  /// What the median step adds, whether or not it is regular enough to be an accumulation.
  [[nodiscard]] std::optional<Finding> usual_gain() const;

  /// Lasting growth that has stopped.
  [[nodiscard]] std::optional<Finding> plateau() const;

  [[nodiscard]] std::int64_t steps() const { return points_.empty() ? 1 : points_.back().step; }

  /// It fell just once, and that was taken for chance.
  [[nodiscard]] bool has_lone_release() const { return has_lone_release_; }

 private:
  struct Pile {
    Points points;
    Slope slope;
    std::int64_t steps = 0;
    std::size_t rises = 0;
    bool doubles = false;
  };

  [[nodiscard]] std::optional<Pile> as_pile(Points tooth) const;
  [[nodiscard]] bool is_released_before(Points tooth, std::size_t end_interval) const;
  [[nodiscard]] bool is_released_in_its_epoch(Points tooth) const;
  [[nodiscard]] std::optional<Finding> leak_from(const std::vector<Rise>& rises) const;
  [[nodiscard]] Finding finding(Shape shape, const Point& first) const;
  [[nodiscard]] std::int64_t level_of(const Reading& reading) const;
  [[nodiscard]] bool is_growing_container(std::span<const Rise> rises) const;
  [[nodiscard]] bool is_only_copied(std::span<const Rise> rises) const;
  [[nodiscard]] bool is_clear_of_noise(std::int64_t climb) const;
  void mark_releases_between_visits();
  void settle_last_tooth();
  [[nodiscard]] std::optional<Points> pile_beside_lone_release() const;

  const Phases& phases_;
  const Trace& trace_ = phases_.trace();
  bool has_lone_release_ = false;
  std::string pool_;
  std::string phase_;
  Watch watch_;
  std::vector<Point> points_;
  std::vector<Points> released_teeth_;
  std::vector<Point> lasting_points_;  // The points whose level says what is never released.
  std::vector<Rise> rises_;
};

}  // namespace peakgate
