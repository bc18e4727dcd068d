#include "analysis/step_series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/pools.h"

namespace peakgate {
namespace {

/// The least increase that is not the pool's own jitter.
std::int64_t quantum_of(const std::string& pool, StepSeries::Watch watch) {
  if (watch != StepSeries::Watch::kBytes || is_tensor_pool(pool)) return 1;
  return pool == "heap" ? 1024 : 256 * 1024;
}

/// The lowest point in each sixteenth of each stretch.
std::vector<Point> lower_envelope(const Trace& trace, Points points) {
  std::vector<Point> envelope;
  std::int64_t window_end = 0;
  for (const Point& point : points) {
    if (envelope.empty() || point.stretch != envelope.back().stretch || point.step >= window_end) {
      envelope.push_back(point);
      window_end = point.step + (trace.stretches[point.stretch].steps / 16);
    } else if (point.level <= envelope.back().level) {
      envelope.back() = point;
    }
  }
  return envelope;
}

bool is_released_at(Points tooth, std::int64_t level) {
  return (tooth.back().level - level) * 2 >= tooth.back().level - tooth.front().level;
}

std::int64_t times(double slope, std::int64_t steps) {
  return std::llround(slope * static_cast<double>(steps));
}

}  // namespace

StepSeries::StepSeries(const Phases& phases, std::string pool, std::string phase, Watch watch)
    : phases_(phases), pool_(std::move(pool)), phase_(std::move(phase)), watch_(watch) {
  const std::vector<Reading>& readings = trace_.pools.at(pool_);
  std::int64_t step = 0;
  for (const std::size_t i : phases[phase_].intervals) {
    const Interval& interval = trace_.intervals[i];
    step += interval.steps;
    if (!interval.at_step_end) continue;
    points_.push_back({.step = step,
                       .level = level_of(readings[i]),
                       .bytes = readings[i].end,
                       .blocks = readings[i].blocks,
                       .interval = i,
                       .stretch = interval.stretch});
  }
  if (points_.empty()) return;
  if (watch == Watch::kFewestBlocks) points_ = lower_envelope(trace_, points_);
  mark_releases_between_visits();
  // Another thread may free its share of a step's bookkeeping before or after the step's end.
  released_teeth_ = split_at_releases(points_, pool_ == "heap" ? 4096 : 0);
  settle_last_tooth();
  const std::int64_t lowest = std::ranges::min(lasting_points_, {}, &Point::level).level;
  if (is_clear_of_noise(lasting_points_.back().level - lowest))
    rises_ = lasting_rises(lasting_points_, quantum_of(pool_, watch_));
}

/// A leak or a warm-up under a pile can hide that it was freed, so each visit to the phase is also
/// held against its own start. For a side phase the rest of the epoch is evidence too; the main
/// phase would mistake the freeing of its gradients for a release.
void StepSeries::mark_releases_between_visits() {
  const bool is_main = phase_ == phases_.main();
  for (std::size_t first = 0, next = 1; next < points_.size(); ++next) {
    if (points_[next].stretch == points_[first].stretch) continue;
    const Points visit = Points(points_).subspan(first, next - first);
    const std::int64_t top = std::ranges::max(visit, {}, &Point::level).level;
    if (is_main) {
      points_[next].follows_release =
          (top - points_[next].level) * 2 >= top - visit.front().level &&
          lasting_rises(visit, quantum_of(pool_, watch_)).size() >= kManyRises;
    } else {
      points_[next].follows_release =
          visit.back().level > visit.front().level && is_released_in_its_epoch(visit);
    }
    first = next;
  }
}

/// A level that keeps sinking as well as rising has to climb well clear of that. The deepest fall
/// is left out, since it may be a one-off release.
bool StepSeries::is_clear_of_noise(std::int64_t climb) const {
  const auto recurring_fall = [](Points points) {
    const std::vector<std::int64_t> falls = falls_in(points);
    return falls.size() > 1 ? falls[1] : 0;
  };
  if (climb <= 4 * recurring_fall(lasting_points_)) return false;
  // A few troughs can line up by chance, unless they are those of real piles.
  const auto piles = std::ranges::count_if(released_teeth_, [&](Points tooth) {
    return lasting_rises(tooth, quantum_of(pool_, watch_)).size() >= kManyRises;
  });
  const bool is_regular =
      std::ssize(falls_in(points_)) <= piles || piles * 2 > std::ssize(released_teeth_) ||
      (released_teeth_.size() >= 2 * kManyRises && falls_in(lasting_points_).empty());
  return is_regular || climb > 2 * recurring_fall(points_);
}

/// No later step shows whether the last tooth is released, so that is inferred: from the rest of
/// its epoch, or from its being just one more of a row.
void StepSeries::settle_last_tooth() {
  const Points last = released_teeth_.back();
  std::int64_t longest_before = 0;
  for (const Points tooth : std::span(released_teeth_).first(released_teeth_.size() - 1)) {
    longest_before = std::max(longest_before, length_of(tooth));
  }
  bool is_one_of_a_row = released_teeth_.size() > 1 && length_of(last) <= 2 * longest_before;
  if (is_one_of_a_row) {
    // A fall to far below the tooth before was the release of something else.
    const Points before = released_teeth_[released_teeth_.size() - 2];
    is_one_of_a_row =
        before.front().level - last.front().level <= before.back().level - before.front().level;
  }
  if (const std::optional<Points> pile = pile_beside_lone_release()) {
    has_lone_release_ = true;
    released_teeth_.clear();
    const Points settled = up_to_last_dip(*pile);
    lasting_points_.assign(settled.begin(), settled.end());
    return;
  }
  for (const Points tooth : released_teeth_) lasting_points_.push_back(tooth.front());
  if (!is_one_of_a_row && !is_released_in_its_epoch(last)) {
    released_teeth_.pop_back();
    const Points settled = up_to_last_dip(last);
    lasting_points_.insert(lasting_points_.end(), settled.begin() + 1, settled.end());
  }
}

/// With no epochs to go by, one release, such as a collection, is a habit only if the run ends just
/// before the next. Otherwise the pile after it is a leak, or the one before if the run ends too
/// soon to show another.
std::optional<Points> StepSeries::pile_beside_lone_release() const {
  const Sources& sources = trace_.sources;
  const bool is_plain =
      sources.epochs.empty() && !sources.steps.empty() && sources.steps != "marks";
  if (released_teeth_.size() != 2 || !is_plain) return std::nullopt;
  const std::int64_t before = length_of(released_teeth_[0]);
  const std::int64_t after = length_of(released_teeth_[1]);
  const Points pile = released_teeth_[after * 8 > before ? 1 : 0];
  const bool is_habit = std::abs(after - before) * 8 <= before;
  if (is_habit || lasting_rises(pile, 1).size() < kManyRises) return std::nullopt;
  const Points last = released_teeth_[1];
  const bool has_resumed = last.back().level > last.front().level;
  if (has_resumed ? is_released_in_its_epoch(last) : after > 2) return std::nullopt;
  return pile;
}

std::optional<Finding> StepSeries::accumulation() const {
  std::vector<Pile> piles;
  for (const Points tooth : released_teeth_) {
    if (const std::optional<Pile> pile = as_pile(tooth)) piles.push_back(*pile);
  }
  // A short pile is evidence only in a series that falls nowhere but after its piles.
  if (falls_in(points_).size() > piles.size() || watch_ == Watch::kFewestBlocks) {
    std::erase_if(piles, [](const Pile& pile) { return pile.rises < kManyRises && !pile.doubles; });
  }
  std::map<int, std::int64_t> climbing_steps;
  for (const Pile& pile : piles) {
    climbing_steps[trace_.epoch_of(pile.points.back().interval)] += pile.steps;
  }
  // A climb through less than half of an epoch's steps is a bounded window, or chance.
  std::map<int, std::int64_t> steps;
  for (const std::size_t i : phases_[phase_].stretches) {
    steps[trace_.stretches[i].epoch] += trace_.stretches[i].steps;
  }
  std::erase_if(piles, [&](const Pile& pile) {
    const int epoch = trace_.epoch_of(pile.points.back().interval);
    return climbing_steps[epoch] * 2 < steps[epoch];
  });
  // The last tooth may only be inferred to be released, from teeth that were no piles.
  const bool only_inferred = piles.size() == 1 && &piles[0].points.back() == &points_.back() &&
                             !is_released_in_its_epoch(piles[0].points);
  if (piles.empty() || only_inferred) return std::nullopt;

  Finding result = finding(Shape::kAccumulation, piles.front().points.back());
  result.is_contained = std::ranges::all_of(piles, [&](const Pile& pile) {
    // A framework's hook for the end of validation comes before it drops the outputs.
    const std::size_t end = trace_.end_of(trace_.stretches[pile.points.back().stretch]) +
                            (trace_.sources.is_framework() ? 1 : 0);
    return is_released_before(pile.points, std::min(end, trace_.intervals.size()));
  });
  const auto freed_midway = std::ranges::count_if(piles, [&](const Pile& pile) {
    const Point& top = pile.points.back();
    const auto later = static_cast<std::size_t>(&top - points_.data()) + 3;
    return later < points_.size() && points_[later].stretch == top.stretch;
  });
  result.is_freed_midway = freed_midway * 2 >= std::ssize(piles);
  std::ranges::stable_sort(piles, {}, [](const Pile& pile) { return pile.slope.bytes; });
  const Slope slope = piles[(piles.size() - 1) / 2].slope;
  const std::int64_t most_steps = std::ranges::max(piles, {}, &Pile::steps).steps;
  result.bytes_per_step = slope.bytes;
  result.blocks_per_step = slope.blocks;
  result.bytes = times(slope.bytes, most_steps);
  result.blocks = times(slope.blocks, most_steps);
  return result;
}

std::optional<StepSeries::Pile> StepSeries::as_pile(Points tooth) const {
  std::vector<Rise> rises = lasting_rises(tooth, quantum_of(pool_, watch_));
  // What came between two visits is the doing of the other phases, or of a loader's start.
  std::erase_if(rises, [&](const Rise& rise) {
    return !rise.within_stretch && (phase_ != phases_.main() || pool_ == "heap") &&
           trace_.stretches[rise.at.stretch].steps > 1;
  });
  if (rises.size() < 3) return std::nullopt;
  if (watch_ == Watch::kBytes && !is_growing_container(rises)) return std::nullopt;
  // The trough is read after a step, so it already holds that step's share.
  const std::int64_t began = std::max(tooth.front().step - 1, rises[0].at.step - rises[1].gap - 1);
  // A pile stays a pile between its last rise and its release only if more could have come.
  const std::int64_t ended =
      std::min(tooth.back().step, rises.back().at.step + (2 * rises.back().gap));
  return Pile{.points = tooth,
              .slope = recent_slope(rises),
              .steps = ended - began,
              .rises = rises.size(),
              .doubles = watch_ == Watch::kBytes && is_doubling(rises)};
}

bool StepSeries::is_released_before(Points tooth, std::size_t end_interval) const {
  for (std::size_t i = tooth.back().interval + 1; i < end_interval; ++i) {
    const std::int64_t level = level_of(trace_.pools.at(pool_)[i]);
    if (shows_releases(trace_.intervals[i]) && is_released_at(tooth, level)) return true;
  }
  return false;
}

bool StepSeries::is_released_in_its_epoch(Points tooth) const {
  const std::size_t top = tooth.back().interval;
  const std::optional<std::int64_t> lowest =
      phases_.lowest_ahead(pool_, watch_ == Watch::kBytes)[top];
  return trace_.epoch_of(tooth.front().interval) == trace_.epoch_of(top) && lowest &&
         is_released_at(tooth, *lowest);
}

std::optional<Finding> StepSeries::own_leak() const {
  std::vector<Rise> own = rises_;
  std::erase_if(own, [](const Rise& rise) { return !rise.within_stretch; });
  return leak_from(own);
}

std::optional<Finding> StepSeries::any_leak() const { return leak_from(rises_); }

std::optional<Finding> StepSeries::leak_from(const std::vector<Rise>& rises) const {
  if (!is_still_rising(rises, lasting_points_)) return std::nullopt;
  if (watch_ == Watch::kBytes && is_cause_pool(pool_) && !is_growing_container(rises)) {
    // Batches that get longer once an epoch are a curriculum, not a leak.
    const auto own = static_cast<std::size_t>(std::ranges::count_if(rises, &Rise::within_stretch));
    const bool crosses_epochs =
        trace_.epoch_of(rises.front().at.interval) != trace_.epoch_of(rises.back().at.interval);
    if (!crosses_epochs || (is_tensor_pool(pool_) && own * 2 < rises.size())) return std::nullopt;
    // The floor under batches of any length creeps up at the end, and what came once does not make
    // that a climb.
    if (is_tensor_pool(pool_) && !is_clear_of_noise(steady_gain(rises))) return std::nullopt;
  }
  const Slope slope = recent_slope(rises);
  const std::int64_t steps = rises.back().at.step - rises[0].at.step + rises[1].gap;
  // A leak from the very first step has that step's share in the first point.
  const std::int64_t first_share = rises[0].at.step == 2 ? 1 : 0;
  Finding result = finding(Shape::kLeak, rises.front().at);
  result.bytes_per_step = slope.bytes;
  result.blocks_per_step = slope.blocks;
  const Bytes gained =
      lasting_points_.back().bytes - std::ranges::min(lasting_points_, {}, &Point::bytes).bytes;
  result.blocks = times(slope.blocks, steps + first_share);
  result.bytes = std::max(
      result.blocks, std::min(times(slope.bytes, steps), gained) + times(slope.bytes, first_share));
  return result;
}

std::optional<Finding> StepSeries::drift() const {
  if (points_.empty()) return std::nullopt;
  const Points settled(
      points_.begin(),
      std::ranges::upper_bound(points_, lasting_points_.back().step, {}, &Point::step));
  std::vector<Rise> own = lasting_rises(settled, 1);
  std::erase_if(own, [](const Rise& rise) { return !rise.within_stretch; });
  if (own.size() < 2) return std::nullopt;
  // Spread over all the later steps, so that a cache that has filled excuses no leak.
  const std::int64_t later = length_of(settled) / 2;
  Finding result = finding(Shape::kLeak, own.front().at);
  for (const Rise& rise : own) {
    if (rise.at.step <= settled.back().step - later) continue;
    result.bytes_per_step += static_cast<double>(rise.bytes) / static_cast<double>(later);
    result.blocks_per_step += static_cast<double>(rise.blocks) / static_cast<double>(later);
  }
  return result.bytes_per_step > 0 ? std::optional(result) : std::nullopt;
}

std::optional<Finding> StepSeries::usual_gain() const {
  std::vector<double> gains;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    const Point& before = points_[i - 1];
    if (before.stretch != points_[i].stretch) continue;
    gains.push_back(static_cast<double>(points_[i].bytes - before.bytes) /
                    static_cast<double>(points_[i].step - before.step));
  }
  if (gains.empty()) return std::nullopt;
  std::ranges::sort(gains);
  Finding result = finding(Shape::kAccumulation, points_.front());
  result.bytes_per_step = gains[gains.size() / 2];
  return result.bytes_per_step > 0 ? std::optional(result) : std::nullopt;
}

std::optional<Finding> StepSeries::plateau() const {
  if (rises_.empty() || is_still_rising(rises_, lasting_points_)) return std::nullopt;
  Finding result = finding(Shape::kPlateau, std::ranges::max(rises_, {}, &Rise::bytes).at);
  for (const Rise& rise : rises_) {
    result.bytes += rise.bytes;
    result.blocks += rise.blocks;
  }
  Bytes lately = 0;
  for (const Rise& rise : rises_) {
    if ((points_.back().step - rise.at.step) * 4 <= length_of(points_)) lately += rise.bytes;
  }
  result.is_open = lately * 20 > result.bytes;
  return result;
}

bool StepSeries::is_growing_container(std::span<const Rise> rises) const {
  if (is_doubling(rises)) return true;
  return is_even(rises) && (pool_ == "heap" || (is_tensor_pool(pool_) && is_only_copied(rises)));
}

/// Batches sorted by length can grow evenly too, but then so does all that is computed from them.
/// A tensor that is concatenated onto adds only its own growth to the work of a step.
bool StepSeries::is_only_copied(std::span<const Rise> rises) const {
  if (trace_.sources.steps == "model calls") return false;  // As a decoder's cache is, by design.
  const auto work_at = [&](const Rise& rise) {
    const Interval& interval = trace_.intervals[rise.at.interval];
    return interval.tensor_work / std::max<std::int64_t>(1, interval.steps);
  };
  std::size_t copies = 0;
  for (std::size_t i = 1; i < rises.size(); ++i) {
    const Bytes more_work = work_at(rises[i]) - work_at(rises[i - 1]);
    if (std::abs(more_work - rises[i].bytes) * 2 <= rises[i].bytes) ++copies;
  }
  return copies * 10 >= rises.size() * 7;
}

Finding StepSeries::finding(Shape shape, const Point& first) const {
  return {.shape = shape,
          .pool = pool_,
          .process = trace_.role.name,
          .epoch = trace_.epoch_of(first.interval),
          .phase = phase_};
}

std::int64_t StepSeries::level_of(const Reading& reading) const {
  return watch_ == Watch::kBytes ? reading.end : reading.blocks;
}

}  // namespace peakgate
