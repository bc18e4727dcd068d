// Chooses the next value to try.
//
// Only runs decide: the search ends when a value fits and the next runs out. Predictions only make
// that take fewer trials than halving would. What a run needs is the highest of several lines, one
// for each moment that could be the peak, and a small value may have its peak where no large one
// does, as in the optimizer. So a far prediction goes by every moment of the peak's step, and takes
// the kinds that belong to a batch to grow in proportion. A near one draws a line through two
// values that fit. The edge lies below where that meets the limit, by what the allocator wastes.
// That is at most what it could not use in a trial that ran out, and at most its cache's share in
// one that fit. Where predictions keep missing on one side, each is pushed twice as far to the
// other, and where a trial has refuted a line, a parabola is tried, or else the rest of the range
// is halved.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "analysis/fit/fit.h"

namespace peakgate {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kNear = 1.5;  // A line is trusted up to this multiple of a value that was run.

double real(std::int64_t number) { return static_cast<double>(number); }

Bytes most_of_batch(const Trial& trial) {
  Bytes most = 0;
  for (const ByKind& moment : trial.timeline)
    most = std::max(most, moment[Kind::kActivations] + moment[Kind::kInputs]);
  return most;
}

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

/// By the parabola through the three largest, as for the length of a sequence under attention.
double edge_by_curve(const std::vector<const Trial*>& fits, double limit) {
  if (fits.size() < 3) return kNever;
  const auto rise = [](const Trial* from, const Trial* to) {
    return real(to->needed - from->needed) / real(to->value - from->value);
  };
  const Trial* top = fits.back();
  const Trial* middle = fits[fits.size() - 2];
  const Trial* low = fits[fits.size() - 3];
  const double bend = (rise(middle, top) - rise(low, middle)) / real(top->value - low->value);
  const double slope = rise(middle, top) + (bend * real(top->value - middle->value));
  const double left = std::max(0.0, limit - real(top->needed));
  return bend <= 0 ? kNever
                   : real(top->value) +
                         ((std::sqrt((slope * slope) + (4 * bend * left)) - slope) / (2 * bend));
}

double predicted_edge(const Search& search) {
  const std::vector<const Trial*> fits = search.fitting();
  const Trial& top = *fits.back();
  const Trial* over = search.smallest_too_large();
  const double idle_share = 1 - (real(top.needed) / std::max(1.0, real(top.taken)));
  const double waste =
      over == nullptr ? 0 : std::min(real(over->wasted), idle_share * real(search.limit));
  const double limit = real(search.limit) - waste;
  const std::optional<FitLine> slope = slope_of(search);
  if (!slope) return edge_by_kinds(top, limit);
  const bool rises = !slope->is_flat && slope->per_unit > 0;
  double by_line =
      rises ? real(top.value) + ((limit - real(top.needed)) / slope->per_unit) : kNever;
  if (over != nullptr && by_line >= real(over->value - 1))
    by_line = std::min(by_line, edge_by_curve(fits, limit));
  const bool is_near = by_line <= kNear * real(top.value);
  const bool has_batch = most_of_batch(top) > most_of_batch(*fits.front());
  return is_near || !has_batch ? by_line : std::min(by_line, edge_by_kinds(top, limit));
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
  const std::int64_t highest = over == nullptr ? range.high : over->value - range.stride;
  const std::int64_t open = (highest - top->value) / range.stride;
  if (open <= 0) return std::nullopt;

  double guess = std::floor((predicted_edge(search) - real(top->value)) / real(range.stride));
  const double push = std::ldexp(1, streak_of(search) - 2);
  const bool is_refuted =
      over != nullptr && guess > real(open) &&
      (guess > kNear * real(open) || real(over->value) > kNear * real(top->value));
  if (is_refuted) {  // Halfway by ratio, since a range may span several powers of ten.
    guess = (std::sqrt(real(top->value + 1) * real(over->value)) - real(top->value)) /
            real(range.stride);
  }
  if (search.trials.back().end == Trial::End::kFits) {
    guess = std::max(guess, over == nullptr ? push / 2 : std::min(push, real(open + 1) / 2));
  } else {
    guess = std::min(guess, std::max(real(open + 1) - push, real(open + 1) / 2));
  }
  return top->value +
         (range.stride * static_cast<std::int64_t>(std::clamp(guess, 1.0, real(open))));
}

}  // namespace peakgate
