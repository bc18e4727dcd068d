#include <algorithm>

#include "analysis/detect/detect.h"

namespace peakgate {
namespace {

constexpr Threshold kOwnShare{
    50,
    "A climb in tensor bytes alone needs {n}% of its rises inside the steps, since batches that "
    "get longer once an epoch are a curriculum."};
constexpr std::array kThresholds{kOwnShare};

std::optional<Finding> leak_from(const StepSeries& series, const std::vector<Rise>& rises) {
  if (!is_still_rising(rises, series.lasting_points())) return std::nullopt;
  if (series.watch() == StepSeries::Watch::kBytes && is_cause_pool(series.pool()) &&
      !series.is_growing_container(rises)) {
    const auto own = std::ranges::count_if(rises, &Rise::within_stretch);
    const bool crosses_epochs = series.trace().epoch_of(rises.front().at.interval) !=
                                series.trace().epoch_of(rises.back().at.interval);
    if (!crosses_epochs || series.has_uneven_leftovers() ||
        (is_tensor_pool(series.pool()) && own * 100 < std::ssize(rises) * kOwnShare.value))
      return std::nullopt;
    // The floor under batches of any length creeps up at the end, and what came once does not make
    // that a climb.
    if (is_tensor_pool(series.pool()) && !series.is_clear_of_noise(steady_gain(rises)))
      return std::nullopt;
  }
  const Slope slope = recent_slope(rises);
  const std::int64_t steps = rises.back().at.step - rises[0].at.step + rises[1].gap;
  // A leak from the very first step has that step's share in the first point.
  const std::int64_t first_share = rises[0].at.step == 2 ? 1 : 0;
  Finding result = series.finding(Shape::kLeak, rises.front().at);
  result.bytes_per_step = slope.bytes;
  result.blocks_per_step = slope.blocks;
  const Bytes gained = series.lasting_points().back().bytes -
                       std::ranges::min(series.lasting_points(), {}, &Point::bytes).bytes;
  result.blocks = times(slope.blocks, steps + first_share);
  result.bytes = std::max(
      result.blocks, std::min(times(slope.bytes, steps), gained) + times(slope.bytes, first_share));
  return result;
}

}  // namespace

const Rule kLeakRule{"leak",
                     "Blocks outlive their step, and are still piling up when the run ends.", R"(
It needs three rises, or two equal ones, and must climb clear of the count's own fluctuation.
Batches sorted from short to long also climb in bytes, so the evidence is the count of live blocks.
Bytes alone count only where they cannot be batches: a container that doubles, a heap block that
grows evenly, a climb that goes on across epochs, or a tensor that grows evenly while nothing else
in the step does, as under `torch.cat`. One jump is not enough. Where steps leave behind heaps of
many sizes, as an RNN's do, the evidence is the bytes born before the step. A collection of
start-up's garbage is left out. Three epochs have only two gaps, and the first validation or
checkpoint may fill a cache in one of them. Outside the tensor pools, a leak between their steps
therefore has the slope of the smaller gain.)",
                     kThresholds};

std::optional<Finding> own_leak(const StepSeries& series) {
  std::vector<Rise> own = series.rises();
  std::erase_if(own, [](const Rise& rise) { return !rise.within_stretch; });
  return leak_from(series, own);
}

std::optional<Finding> any_leak(const StepSeries& series) {
  std::optional<Finding> leak = leak_from(series, series.rises());
  if (!leak) return std::nullopt;
  leak->is_between_steps = true;
  const std::optional<Slope> sure = lesser_of_two_gains(series);
  if (!sure) return leak;
  if (sure->bytes <= 0) return std::nullopt;
  const Point& last = series.points().back();
  const std::int64_t steps = last.step - series.trace().stretches[last.stretch].steps;
  leak->bytes_per_step = std::min(sure->bytes, leak->bytes_per_step);
  leak->blocks_per_step = std::clamp(sure->blocks, 0.0, leak->blocks_per_step);
  leak->bytes = std::min(leak->bytes, times(leak->bytes_per_step, steps));
  leak->blocks = std::min(leak->blocks, times(leak->blocks_per_step, steps));
  return leak;
}

std::optional<Slope> lesser_of_two_gains(const StepSeries& series) {
  if (is_tensor_pool(series.pool())) return std::nullopt;
  std::vector<Point> floors;  // Each at the first step of its visit.
  for (const Point& point : series.points()) {
    if (floors.empty() || floors.back().stretch != point.stretch) floors.push_back(point);
    floors.back().bytes = std::min(floors.back().bytes, point.bytes);
    floors.back().blocks = std::min(floors.back().blocks, point.blocks);
  }
  if (floors.size() != 3) return std::nullopt;
  const auto gain = [](const Point& from, const Point& to) {
    const auto steps = static_cast<double>(to.step - from.step);
    return Slope{static_cast<double>(to.bytes - from.bytes) / steps,
                 static_cast<double>(to.blocks - from.blocks) / steps};
  };
  return std::ranges::min(gain(floors[0], floors[1]), gain(floors[1], floors[2]), {},
                          &Slope::bytes);
}

}  // namespace peakgate
