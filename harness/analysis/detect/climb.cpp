#include "analysis/detect/climb.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

namespace peakgate {
namespace {

constexpr int kEqualWithin = 10;   // Two rises are equal if they differ by this part at most.
constexpr int kHabitGap = 16;      // A few rises span the run if they are this part of it apart.
constexpr int kLeastFactor = 140;  // In percent. Containers grow by a half or more.
constexpr int kEvenWithin = 20;    // A rise is on the line if it is off by this part at most.
constexpr int kEvenShare = 80;     // In percent. The other rises may be a container's growth.
constexpr int kOutlier = 8;        // Among a few rises, one that is this many times the next.
constexpr int kPaceRises = 4;      // Fewer rises after a long wait may be the last steps' jitter.

/// The rises in the later half of their time, and at least two if there are. Never the first, whose
/// gap is only the wait for growth to begin.
std::span<const Rise> later_half(std::span<const Rise> rises) {
  const std::int64_t middle = (rises.front().at.step + rises.back().at.step) / 2;
  const auto later =
      std::ranges::count_if(rises, [&](const Rise& r) { return r.at.step > middle; });
  return rises.last(std::min(std::max<std::size_t>(later, 2), rises.size() - 1));
}

/// After a one-off release, a leak first makes up for what was freed. Among rises in blocks, that
/// is a single short run that adds no bytes, and the rise that ends it.
void drop_refill(std::vector<Rise>& rises) {
  const auto is_flat = [](const Rise& rise) { return rise.bytes == 0; };
  const auto first = std::ranges::find_if(rises, is_flat);
  const auto after = std::find_if_not(first, rises.end(), is_flat);
  const bool is_short = rises.size() > kManyRises && (after - first) * 4 <= std::ssize(rises);
  if (!is_short || std::any_of(after, rises.end(), is_flat)) return;
  rises.erase(first, after == rises.end() ? after : after + 1);
}

/// The points that are lower than the one before.
std::vector<std::size_t> dips_in(Points points) {
  std::vector<std::size_t> dips;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (points[i].level < points[i - 1].level) dips.push_back(i);
  }
  return dips;
}

}  // namespace

std::vector<Rise> lasting_rises(Points points, std::int64_t quantum) {
  std::vector<Point> floor(points.begin(), points.end());
  for (std::size_t i = floor.size(); i-- > 1;) {
    floor[i - 1].level = std::min(floor[i - 1].level, floor[i].level);
    floor[i - 1].bytes = std::min(floor[i - 1].bytes, floor[i].bytes);
    floor[i - 1].blocks = std::min(floor[i - 1].blocks, floor[i].blocks);
  }
  std::vector<Rise> rises;
  for (std::size_t from = 0, to = 1; to < floor.size(); ++to) {
    if (floor[to].level - floor[from].level < quantum) continue;
    rises.push_back({.at = points[to],
                     .gap = floor[to].step - floor[from].step,
                     .bytes = floor[to].bytes - floor[from].bytes,
                     .blocks = floor[to].blocks - floor[from].blocks,
                     .within_stretch = floor[to].stretch == floor[to - 1].stretch});
    from = to;
  }
  return rises;
}

std::vector<Points> split_at_releases(Points points, Bytes jitter) {
  std::vector<Points> ramps;
  std::size_t trough = 0;
  std::size_t top = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const std::int64_t height = points[top].level - points[trough].level;
    const std::int64_t drop = points[top].level - points[i].level;
    const bool is_jitter = jitter > 0 && points[i].stretch == points[top].stretch &&
                           points[top].bytes - points[i].bytes < jitter;
    if (points[i].follows_release || (drop > 0 && drop * 2 >= height && !is_jitter)) {
      if (height > 0) ramps.push_back(points.subspan(trough, top + 1 - trough));
      trough = top = i;
    } else if (drop <= 0) {
      top = i;
    }
  }
  ramps.push_back(points.subspan(trough));
  return ramps;
}

std::int64_t length_of(Points points) { return points.back().step - points.front().step; }

std::vector<std::int64_t> falls_in(Points points) {
  std::vector<std::int64_t> falls;
  for (const std::size_t i : dips_in(points))
    falls.push_back(points[i - 1].level - points[i].level);
  std::ranges::sort(falls, std::greater());
  return falls;
}

Points up_to_last_dip(Points points) {
  const std::vector<std::size_t> dips = dips_in(points);
  if (dips.size() < 3) return points;
  const std::int64_t period =
      (points[dips.back()].step - points[dips.front()].step) / std::ssize(dips);
  const bool is_due = length_of(points.subspan(dips.back())) <= 2 * period;
  return is_due ? points.first(dips.back() + 1) : points;
}

bool is_still_rising(std::span<const Rise> rises, Points series) {
  if (rises.size() < 2) return false;
  const std::int64_t pause = series.back().step - rises.back().at.step;
  const std::int64_t length = length_of(series);
  if (rises.size() == 2) {
    const bool are_equal =
        std::abs(rises[0].bytes - rises[1].bytes) * kEqualWithin <= rises[0].bytes;
    const bool are_regular = rises[0].gap * 2 >= rises[1].gap && pause <= rises[1].gap;
    return are_equal && are_regular && rises[1].gap * 4 >= length;
  }
  std::vector<std::int64_t> gaps;
  for (const Rise& rise : later_half(rises)) gaps.push_back(rise.gap);
  std::ranges::partial_sort(gaps, gaps.begin() + 2, std::greater());
  // The factors admit a container that doubles, whose every pause is twice the last.
  const bool has_resumed_before = pause <= 2 * gaps[0] && pause <= 4 * gaps[1];
  const bool is_habit = rises.size() >= kManyRises || gaps[1] * kHabitGap >= length;
  return has_resumed_before && is_habit;
}

bool is_doubling(std::span<const Rise> rises) {
  if (rises.size() < 3) return false;
  const auto last = rises.last(3);
  const auto grew = [](const Rise& before, const Rise& after) {
    return before.bytes > 0 && after.bytes * 100 >= before.bytes * kLeastFactor &&
           after.gap > before.gap;
  };
  return grew(last[0], last[1]) && grew(last[1], last[2]);
}

bool is_even(std::span<const Rise> rises) {
  if (rises.size() < kManyRises) return false;
  const double slope = recent_slope(rises).bytes;
  const auto on_the_line = std::ranges::count_if(rises, [&](const Rise& rise) {
    return std::abs(static_cast<double>(rise.bytes) - (slope * static_cast<double>(rise.gap))) <=
           slope / kEvenWithin;
  });
  return on_the_line * 100 >= std::ssize(rises) * kEvenShare;
}

Bytes steady_gain(std::span<const Rise> rises) {
  Bytes all = 0;
  Bytes later = 0;
  for (const Rise& rise : rises) {
    all += rise.bytes;
    if (rise.at.step * 2 > rises.front().at.step + rises.back().at.step) later += rise.bytes;
  }
  return std::min(2 * later, all - std::ranges::max(rises, {}, &Rise::bytes).bytes);
}

Slope recent_slope(std::span<const Rise> rises) {
  const auto later = later_half(rises);
  std::vector<Rise> recent(later.begin(), later.end());
  drop_refill(recent);
  // Among many rises, the largest may be jitter on top of a step's share, and the longest wait may
  // only be the time to make up for a one-off release.
  const auto drop_outlier = [&](std::int64_t Rise::* measure) {
    std::ranges::sort(recent, std::greater(), measure);
    const bool stands_out = recent.size() > 2 && recent[0].*measure > kOutlier * recent[1].*measure;
    const bool is_outlier =
        stands_out || (recent.size() > kManyRises && recent[0].*measure > 2 * recent[1].*measure);
    if (is_outlier) recent.erase(recent.begin());
    return is_outlier;
  };
  const bool had_jump = drop_outlier(&Rise::bytes);
  // A long wait gathers the bytes of many steps, beside which a jump does not stand out.
  if (recent.size() > kPaceRises && drop_outlier(&Rise::gap) && !had_jump)
    drop_outlier(&Rise::bytes);
  Slope total;
  double steps = 0;
  for (const Rise& rise : recent) {
    total.bytes += static_cast<double>(rise.bytes);
    total.blocks += static_cast<double>(rise.blocks);
    steps += static_cast<double>(rise.gap);
  }
  // A container that doubles takes its room ahead of what is put into it.
  if (is_doubling(rises))
    steps *= static_cast<double>(rises.back().bytes) /
             static_cast<double>(rises[rises.size() - 2].bytes);
  // Larger blocks that come and go can hide the bytes of small ones, though not their number.
  return {.bytes = std::max(total.bytes, total.blocks) / steps, .blocks = total.blocks / steps};
}

}  // namespace peakgate
