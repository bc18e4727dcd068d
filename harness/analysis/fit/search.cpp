// Chooses the next value to try.
//
// Only runs decide: the search ends when a value fits and the next runs out. Predictions only make
// that take fewer trials than halving would. What a run needs is the highest of several lines, one
// for each moment that could be the peak, and a small value may have its peak where no large one
// does, as in the optimizer. So the first prediction goes by every moment of the peak's step, and
// takes the kinds that belong to a batch to grow in proportion. Later ones draw a line through the
// two largest values that fit. The edge lies below where that line meets the limit, by what the
// allocator wastes, and a trial that runs out shows how much that is. Where predictions keep
// missing on one side, each further one is pushed twice as far to the other.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "analysis/fit/fit.h"

namespace peakgate {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

double real(std::int64_t number) { return static_cast<double>(number); }

double edge_by_kinds(const Trial& trial, double limit) {
  const double value = std::max(1.0, real(trial.value));
  double edge = trial.timeline.empty() ? value * limit / std::max(1.0, real(trial.needed)) : kNever;
  const Bytes outside = trial.needed - trial.kinds.total();
  for (const ByKind& moment : trial.timeline) {
    const Bytes growing =
        moment[Kind::kActivations] + moment[Kind::kInputs] + moment[Kind::kTemporaries];
    if (growing > 0)
      edge = std::min(edge,
                      value * (limit - real(outside + moment.total() - growing)) / real(growing));
  }
  return edge;
}

double predicted_edge(const Search& search) {
  const std::vector<const Trial*> fits = search.fitting();
  const Trial& top = *fits.back();
  const Trial* over = search.smallest_too_large();
  const double limit = real(search.limit - (over == nullptr ? 0 : over->wasted));
  const std::optional<FitLine> slope = slope_of(search);
  if (!slope) return edge_by_kinds(top, limit);
  if (slope->is_flat || slope->per_unit <= 0) return kNever;
  const double by_line = real(top.value) + ((limit - real(top.needed)) / slope->per_unit);
  const bool is_same_peak = top.stage == fits[fits.size() - 2]->stage;
  return is_same_peak ? by_line : std::min(by_line, edge_by_kinds(top, limit));
}

/// How many of the last trials in a row have ended as the very last did.
int streak_of(const Search& search) {
  const auto backwards = search.trials | std::views::reverse;
  const auto differs = [&](const Trial& one) { return one.end != search.trials.back().end; };
  return static_cast<int>(std::ranges::find_if(backwards, differs) - backwards.begin());
}

}  // namespace

std::optional<std::int64_t> next_value(const Search& search, const Range& range) {
  if (search.trials.empty()) return range.low;
  const Trial* top = search.largest();
  if (top == nullptr || search.failure() != nullptr) return std::nullopt;
  const Trial* over = search.smallest_too_large();
  // In strides above the largest that fits.
  const std::int64_t open =
      ((over == nullptr ? range.high + range.stride : over->value) - top->value) / range.stride - 1;
  if (open <= 0) return std::nullopt;

  double guess = std::floor((predicted_edge(search) - real(top->value)) / real(range.stride));
  const double push = std::ldexp(1, streak_of(search) - 2);
  if (over != nullptr && guess > real(open) * 1.5) guess = real(open) / 2;  // The line is wrong.
  if (search.trials.back().end == Trial::End::kFits) {
    guess = std::max(guess, over == nullptr ? push / 2 : std::min(push, real(open + 1) / 2));
  } else {
    guess = std::min(guess, std::max(real(open + 1) - push, real(open + 1) / 2));
  }
  return top->value +
         (range.stride * static_cast<std::int64_t>(std::clamp(guess, 1.0, real(open))));
}

}  // namespace peakgate
