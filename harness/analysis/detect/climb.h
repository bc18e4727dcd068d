// The geometry of one series of levels: where it climbs for good, and where it is released.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// A pool at the end of one step.
struct Point {
  std::int64_t step = 0;   // Counted within the series.
  std::int64_t level = 0;  // What is being watched: `blocks` or `bytes`.
  Bytes bytes = 0;
  std::int64_t blocks = 0;
  std::size_t interval = 0;
  std::size_t stretch = 0;
  bool follows_release = false;  // One that growth elsewhere may have made up for since.
};
using Points = std::span<const Point>;

/// So many rises do not come by chance from a level that only fluctuates.
inline constexpr std::size_t kManyRises = 8;

/// An increase that is never given back within the series.
struct Rise {
  Point at;
  std::int64_t gap = 0;  // Steps since the rise before, or since the start.
  Bytes bytes = 0;
  std::int64_t blocks = 0;
  bool within_stretch = false;  // Otherwise it came while some other phase ran.
};

struct Slope {
  double bytes = 0;
  double blocks = 0;
};

/// The increases, by at least `quantum`, of the lowest level that is still to come. That floor is
/// found from the end backwards and never falls, so what comes and goes above it makes no rise.
std::vector<Rise> lasting_rises(Points points, std::int64_t quantum);

/// Cuts the series into ramps, each from a trough to the last point before a release. A release
/// gives back at least half of the ramp's height. Within a stretch it is also at least `jitter`
/// bytes. The last ramp is open.
std::vector<Points> split_at_releases(Points points, Bytes jitter);

/// In steps.
std::int64_t length_of(Points points);

/// The size of each fall from one point to the next, the deepest first.
std::vector<std::int64_t> falls_in(Points points);

/// Leaves out an end that would have dipped again, as the series keeps doing, had it gone on.
Points up_to_last_dip(Points points);

/// Whether the rises are many or regular enough to be a habit, and the pause after the last is one
/// that they have resumed from before. Three rises are the fewest, or two equal ones.
bool is_still_rising(std::span<const Rise> rises, Points series);

/// Whether each of the last rises is a good deal larger than the one before, as when a container
/// doubles.
bool is_doubling(std::span<const Rise> rises);

/// Whether there are many rises, and nearly all add the same bytes a step, as appending does.
bool is_even(std::span<const Rise> rises);

/// The bytes of the climb that neither its largest rise nor its start accounts for.
Bytes steady_gain(std::span<const Rise> rises);

/// The growth a step over the later half of the climb, leaving out a one-off jump. Needs two rises.
Slope recent_slope(std::span<const Rise> rises);

}  // namespace peakgate
