#include "analysis/detect/step_series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/pools.h"

namespace peakgate {
namespace {

constexpr int kWindows = 16;  // In a stretch: enough to leave kManyRises in half of it.
constexpr Bytes kHeapJitter =
    4096;  // Another thread may free its share before or after a step's end.
constexpr Bytes kHeapQuantum = 1024;  // A string or a small table that is resized moves it by less.
constexpr Bytes kPageQuantum = 256 << 10;  // The kernel counts resident pages in batches.
constexpr int kClearOfFalls = 4;           // A climb must be this many times a fall that recurs.
constexpr int kSameLength = 8;    // Two ramps are a habit if they differ by this part at most.
constexpr int kUnevenPart = 4;    // Of steps of random sizes, about every other is a fall.
constexpr int kCopiedShare = 70;  // In percent. The other steps may log or evaluate as well.

/// The lowest point in each window of each stretch.
std::vector<Point> lower_envelope(const Trace& trace, Points points) {
  std::vector<Point> envelope;
  std::int64_t window_end = 0;
  for (const Point& point : points) {
    if (envelope.empty() || point.stretch != envelope.back().stretch || point.step >= window_end) {
      envelope.push_back(point);
      window_end = point.step + (trace.stretches[point.stretch].steps / kWindows);
    } else if (point.level <= envelope.back().level) {
      envelope.back() = point;
    }
  }
  return envelope;
}

/// The first step of a visit also has what was born since the last visit, so no fall from it
/// counts.
bool are_leftovers_uneven(const Phases& phases, const std::string& pool, const std::string& phase) {
  const Bytes jitter = is_tensor_pool(pool) ? 1 : kHeapJitter;
  const Trace& trace = phases.trace();
  std::int64_t steps = 0;
  std::int64_t falls = 0;
  Bytes before = 0;
  for (const std::size_t i : phases[phase].intervals) {
    if (!trace.intervals[i].at_step_end) continue;
    const Bytes leftover = trace.pools.at(pool)[i].newborn;
    const bool is_late = i >= 2 && trace.intervals[i - 2].stretch == trace.intervals[i].stretch;
    if (std::exchange(before, leftover) - leftover >= jitter && is_late) ++falls;
    ++steps;
  }
  return falls * kUnevenPart > steps;
}

bool is_released_at(Points ramp, std::int64_t level) {
  return (ramp.back().level - level) * 2 >= ramp.back().level - ramp.front().level;
}

/// A heap's small blocks may drift up faster than its large ones pile up, and hide their release.
bool is_released_in_bytes(Points visit, const Point& next) {
  const Bytes halfway = visit[visit.size() / 2].bytes;
  return halfway - visit.front().bytes >= kHeapJitter &&
         visit.back().bytes - halfway >= kHeapJitter && next.bytes <= halfway;
}

}  // namespace

StepSeries::StepSeries(const Phases& phases, std::string pool, std::string phase, Watch watch)
    : phases_(phases),
      pool_(std::move(pool)),
      phase_(std::move(phase)),
      watch_(watch),
      has_uneven_leftovers_(pool_ == kHeapPool && phase_ == phases.main() &&
                            are_leftovers_uneven(phases, pool_, phase_)) {
  if (watch_ != Watch::kBytes && has_uneven_leftovers()) watch_ = Watch::kSurvivors;
  const std::vector<Reading>& readings = trace_.pools.at(pool_);
  std::int64_t step = 0;
  for (const std::size_t i : phases[phase_].intervals) {
    const Interval& interval = trace_.intervals[i];
    step += interval.steps;
    if (!interval.at_step_end) continue;
    points_.push_back(
        {.step = step,
         .level = level_of(readings[i]),
         .bytes = watch_ == Watch::kSurvivors ? level_of(readings[i]) : readings[i].uncollected(),
         .blocks = readings[i].blocks,
         .interval = i,
         .stretch = interval.stretch});
  }
  if (points_.empty()) return;
  if (is_tensor_pool(pool_) && !is_in_bytes()) leave_out_uneven_batches();
  if (watch_ == Watch::kFewestBlocks) points_ = lower_envelope(trace_, points_);
  mark_releases_between_visits();
  released_ramps_ = split_at_releases(points_, is_block_pool(pool_) ? kHeapJitter : 0);
  settle_last_ramp();
  const std::int64_t lowest = std::ranges::min(lasting_points_, {}, &Point::level).level;
  if (is_clear_of_noise(lasting_points_.back().level - lowest))
    rises_ = lasting_rises(lasting_points_, quantum());
}

/// Under batches of any length the count of tensors is sure, but their weight shows only in the
/// bytes born before the step. Those lag by a step, which a few rises could not bear.
void StepSeries::leave_out_uneven_batches() {
  std::size_t rises = 0;
  for (std::size_t i = 1; i < points_.size(); ++i)
    rises += points_[i].blocks > points_[i - 1].blocks ? 1 : 0;
  if (rises < kManyRises || !are_leftovers_uneven(phases_, pool_, phase_)) return;
  for (Point& point : points_) point.bytes -= trace_.pools.at(pool_)[point.interval].newborn;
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
      const bool has_fallen = (top - points_[next].level) * 2 >= top - visit.front().level ||
                              (is_block_pool(pool_) && is_released_in_bytes(visit, points_[next]));
      points_[next].follows_release =
          has_fallen && lasting_rises(visit, quantum()).size() >= kManyRises;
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
  if (climb <= kClearOfFalls * recurring_fall(lasting_points_)) return false;
  // A few troughs can line up by chance, unless they are those of real piles.
  const auto piles = std::ranges::count_if(released_ramps_, [&](Points ramp) {
    return lasting_rises(ramp, quantum()).size() >= kManyRises;
  });
  const bool is_regular =
      std::ssize(falls_in(points_)) <= piles || piles * 2 > std::ssize(released_ramps_) ||
      (released_ramps_.size() >= 2 * kManyRises && falls_in(lasting_points_).empty());
  return is_regular || climb > 2 * recurring_fall(points_);
}

/// No later step shows whether the last ramp is released, so that is inferred: from the rest of
/// its epoch, or from its being just one more of a row.
void StepSeries::settle_last_ramp() {
  const Points last = released_ramps_.back();
  std::int64_t longest_before = 0;
  for (const Points ramp : std::span(released_ramps_).first(released_ramps_.size() - 1)) {
    longest_before = std::max(longest_before, length_of(ramp));
  }
  bool is_one_of_a_row = released_ramps_.size() > 1 && length_of(last) <= 2 * longest_before;
  if (is_one_of_a_row) {
    // A fall to far below the ramp before was the release of something else.
    const Points before = released_ramps_[released_ramps_.size() - 2];
    is_one_of_a_row =
        before.front().level - last.front().level <= before.back().level - before.front().level;
  }
  if (const std::optional<Points> pile = pile_beside_lone_release()) {
    has_lone_release_ = true;
    released_ramps_.clear();
    const Points settled = up_to_last_dip(*pile);
    lasting_points_.assign(settled.begin(), settled.end());
    return;
  }
  for (const Points ramp : released_ramps_) lasting_points_.push_back(ramp.front());
  if (!is_one_of_a_row && !is_released_in_its_epoch(last)) {
    released_ramps_.pop_back();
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
  if (released_ramps_.size() != 2 || !is_plain) return std::nullopt;
  const std::int64_t before = length_of(released_ramps_[0]);
  const std::int64_t after = length_of(released_ramps_[1]);
  const Points pile = released_ramps_[after * kSameLength > before ? 1 : 0];
  const bool is_habit = std::abs(after - before) * kSameLength <= before;
  if (is_habit || lasting_rises(pile, 1).size() < kManyRises) return std::nullopt;
  const Points last = released_ramps_[1];
  const bool has_resumed = last.back().level > last.front().level;
  if (has_resumed ? is_released_in_its_epoch(last) : after > 2) return std::nullopt;
  return pile;
}

bool StepSeries::is_released_before(Points ramp, std::size_t end_interval) const {
  for (std::size_t i = ramp.back().interval + 1; i < end_interval; ++i) {
    const std::int64_t level = level_of(trace_.pools.at(pool_)[i]);
    if (shows_releases(trace_.intervals[i]) && is_released_at(ramp, level)) return true;
  }
  return false;
}

bool StepSeries::is_released_in_its_epoch(Points ramp) const {
  const std::size_t top = ramp.back().interval;
  const std::optional<std::int64_t> lowest = phases_.lowest_ahead(pool_, is_in_bytes())[top];
  return trace_.epoch_of(ramp.front().interval) == trace_.epoch_of(top) && lowest &&
         is_released_at(ramp, *lowest);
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

bool StepSeries::is_growing_container(std::span<const Rise> rises) const {
  if (is_doubling(rises)) return !has_uneven_leftovers();
  return is_even(rises) &&
         (is_block_pool(pool_) || (is_tensor_pool(pool_) && is_only_copied(rises)));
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
  return copies * 100 >= rises.size() * kCopiedShare;
}

Finding StepSeries::finding(Shape shape, const Point& first) const {
  return {.shape = shape,
          .pool = pool_,
          .process = trace_.role.name,
          .epoch = trace_.epoch_of(first.interval),
          .phase = phase_};
}

std::int64_t StepSeries::quantum() const {
  if (!is_in_bytes() || is_tensor_pool(pool_)) return 1;
  return is_block_pool(pool_) ? kHeapQuantum : kPageQuantum;
}

std::int64_t StepSeries::level_of(const Reading& reading) const {
  if (watch_ == Watch::kSurvivors) return reading.uncollected() - reading.newborn;
  return watch_ == Watch::kBytes ? reading.uncollected() : reading.blocks;
}

}  // namespace peakgate
