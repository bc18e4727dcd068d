#include <algorithm>
#include <ranges>

#include "analysis/detect/detect.h"

namespace peakgate {
namespace {

constexpr Threshold kFewestRises{
    3, "A pile has {n} rises or more, since libraries take a workspace or two as they start."};
constexpr Threshold kLeastShare{
    50, "Piles climb through {n}% of their epoch's steps; less is a bounded window, or chance."};
constexpr std::array kThresholds{kFewestRises, kLeastShare};

struct Pile {
  Points points;
  Slope slope;
  std::int64_t steps = 0;
  std::size_t rises = 0;
  bool doubles = false;

  [[nodiscard]] Bytes height() const {
    const auto [lowest, highest] = std::ranges::minmax(points, {}, &Point::bytes);
    return highest.bytes - lowest.bytes;
  }
};

std::optional<Pile> as_pile(const StepSeries& series, Points ramp) {
  std::vector<Rise> rises = lasting_rises(ramp, series.quantum());
  // What came between two visits is the doing of the other phases, or of a loader's start.
  std::erase_if(rises, [&](const Rise& rise) {
    return !rise.within_stretch &&
           (series.phase() != series.phases().main() || is_block_pool(series.pool())) &&
           series.trace().stretches[rise.at.stretch].steps > 1;
  });
  if (rises.size() < kFewestRises.value) return std::nullopt;
  if (series.watch() == StepSeries::Watch::kBytes && !series.is_growing_container(rises))
    return std::nullopt;
  // The trough is read after a step, so it already holds that step's share.
  const std::int64_t began = std::max(ramp.front().step - 1, rises[0].at.step - rises[1].gap - 1);
  // A pile stays a pile between its last rise and its release only if more could have come.
  const std::int64_t ended =
      std::min(ramp.back().step, rises.back().at.step + (2 * rises.back().gap));
  return Pile{.points = ramp,
              .slope = recent_slope(rises),
              .steps = ended - began,
              .rises = rises.size(),
              .doubles = series.watch() == StepSeries::Watch::kBytes && is_doubling(rises)};
}

}  // namespace

const Rule kAccumulationRule{"accumulation", "Blocks pile up through an epoch, and are then freed.",
                             R"(
The evidence is the same as for a leak. Where a program has no epochs, only a repeated release makes
an accumulation. Piling up on either side of a single one, such as a collection, is a leak.)",
                             kThresholds};

std::optional<Finding> accumulation(const StepSeries& series) {
  std::vector<Pile> piles;
  for (const Points ramp : series.released_ramps()) {
    if (const std::optional<Pile> pile = as_pile(series, ramp)) piles.push_back(*pile);
  }
  // A short pile is evidence only in a series that falls nowhere but after its piles.
  if (falls_in(series.points()).size() > piles.size() ||
      series.watch() == StepSeries::Watch::kFewestBlocks) {
    std::erase_if(piles, [](const Pile& pile) { return pile.rises < kManyRises && !pile.doubles; });
  }
  std::map<int, std::int64_t> climbing_steps;
  for (const Pile& pile : piles) {
    climbing_steps[series.trace().epoch_of(pile.points.back().interval)] += pile.steps;
  }
  std::map<int, std::int64_t> steps;
  for (const std::size_t i : series.phases()[series.phase()].stretches) {
    steps[series.trace().stretches[i].epoch] += series.trace().stretches[i].steps;
  }
  std::erase_if(piles, [&](const Pile& pile) {
    const int epoch = series.trace().epoch_of(pile.points.back().interval);
    return climbing_steps[epoch] * 100 < steps[epoch] * kLeastShare.value;
  });
  // The last ramp may only be inferred to be released, from ramps that were no piles.
  const bool only_inferred = piles.size() == 1 &&
                             &piles[0].points.back() == &series.points().back() &&
                             !series.is_released_in_its_epoch(piles[0].points);
  if (piles.empty() || only_inferred) return std::nullopt;

  Finding result = series.finding(Shape::kAccumulation, piles.front().points.back());
  result.is_contained = std::ranges::all_of(piles, [&](const Pile& pile) {
    // A framework's hook for the end of validation comes before it drops the outputs.
    const std::size_t end =
        series.trace().end_of(series.trace().stretches[pile.points.back().stretch]) +
        (series.trace().sources.is_framework() ? 1 : 0);
    return series.is_released_before(pile.points, std::min(end, series.trace().intervals.size()));
  });
  const auto freed_midway = std::ranges::count_if(piles, [&](const Pile& pile) {
    const Point& top = pile.points.back();
    const auto later = static_cast<std::size_t>(&top - series.points().data()) + 3;
    return later < series.points().size() && series.points()[later].stretch == top.stretch;
  });
  result.is_freed_midway = freed_midway * 2 >= std::ssize(piles);
  std::ranges::stable_sort(piles, {}, [](const Pile& pile) { return pile.slope.bytes; });
  const Slope slope = piles[(piles.size() - 1) / 2].slope;
  const std::int64_t most_steps = std::ranges::max(piles, {}, &Pile::steps).steps;
  result.bytes_per_step = slope.bytes;
  result.blocks_per_step = slope.blocks;
  result.bytes = times(slope.bytes, most_steps);
  result.blocks = times(slope.blocks, most_steps);
  // Batches that arrive in bursts make a heap's slope rough, but its height was measured.
  if (is_block_pool(series.pool())) {
    const Bytes height = std::ranges::max(piles | std::views::transform(&Pile::height));
    result.bytes = std::min(result.bytes, height + times(slope.bytes, 1));
  }
  return result;
}

}  // namespace peakgate
