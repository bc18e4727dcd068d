// The moments in a trace's censuses, and what the sites gained from one to another.
#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <tuple>
#include <unordered_map>

#include "analysis/measurement.h"
#include "analysis/sites/stack_gains.h"

namespace peakgate::census_views {

using CountAt = Bytes SiteCount::*;

/// One moment of one census. With no census, nothing is held.
struct View {
  const Census* census = nullptr;
  CountAt figure = &SiteCount::now;
  std::size_t interval = 0;

  [[nodiscard]] bool is_peak() const {
    return figure == &SiteCount::step_peak || figure == &SiteCount::later_peak;
  }
};

class Censuses {
 public:
  Censuses(const Trace& trace, const std::string& pool)
      : trace_(trace), pool_(pool), readings_(trace.pools.at(pool)) {
    std::int64_t steps = 0;
    for (const Interval& interval : trace.intervals) steps_by_.push_back(steps += interval.steps);
    number_places();
  }

  /// The sites that hold more in `later` than in `earlier`, by that gain.
  [[nodiscard]] Attribution gain(const View& later, const View& earlier) const {
    if (later.census == nullptr) return {};
    const Bytes exact = uncollected(later) - (earlier.census == nullptr ? 0 : uncollected(earlier));
    const StackGains gains =
        stack_gains({counts(later), later.figure}, {counts(earlier), earlier.figure}, exact);
    std::vector<Site> sites(places_);
    std::vector<Bytes> most(places_);
    for (const auto& [origin, gain] : gains) sites[place_of_.at(origin)].bytes += gain.bytes();
    for (const SiteCount& count : counts(later)) {
      const StackGain& gain = gains.at(count.origin.get());
      if (gain.bytes() <= 0) continue;
      const std::size_t place = place_of_.at(count.origin.get());
      Site& site = sites[place];
      site.is_estimate |= gain.is_estimate;
      if ((count.is_early ? gain.early : gain.other) > 0) site.digests.push_back(count.digest);
      if (later.is_peak() && gain.passing > 0) {
        site.passing_bytes += count.*later.figure - count.last_step;
        if (count.*later.figure > 0) site.passing_digests.push_back(count.digest);
      }
      if (gain.bytes() <= most[place]) continue;
      most[place] = gain.bytes();
      site.origin = count.origin;
      site.life = count.life;
    }
    Attribution gained{.when = instant_of(later)};
    for (Site& site : sites) {
      if (site.bytes > 0 && site.origin) gained.sites.push_back(std::move(site));
    }
    std::ranges::stable_sort(gained.sites, std::greater(), &Site::bytes);
    return gained;
  }

  /// Each census's view of the figure, if it has one.
  [[nodiscard]] std::vector<View> views(CountAt figure) const {
    std::vector<View> found;
    for (const Census& census : trace_.censuses) {
      if (const std::optional<View> one = view(census, figure)) found.push_back(*one);
    }
    return found;
  }

  [[nodiscard]] std::optional<View> view(const Census& census, CountAt figure) const {
    if (figure == &SiteCount::now) return View{&census, figure, census.interval};
    const std::size_t first = stretch_of(census).first;
    std::size_t after_steps = census.interval + 1;
    while (after_steps > first && !trace_.intervals[after_steps - 1].at_step_end) --after_steps;
    std::vector<std::size_t> candidates;
    for (std::size_t i = first; i <= census.interval; ++i) {
      const bool wants_end = figure == &SiteCount::last_step || figure == &SiteCount::fullest_step;
      if ((i >= after_steps) != (figure == &SiteCount::later_peak)) continue;
      if (!wants_end || trace_.intervals[i].at_step_end) candidates.push_back(i);
    }
    if (candidates.empty()) return std::nullopt;
    if (figure == &SiteCount::last_step) return View{&census, figure, candidates.back()};
    const auto level = [&](std::size_t i) { return level_of({&census, figure, i}); };
    return View{&census, figure, std::ranges::max(candidates | std::views::reverse, {}, level)};
  }

  [[nodiscard]] View highest(std::span<const View> views) const {
    if (views.empty()) return {};
    return std::ranges::max(views, {}, [&](const View& view) { return level_of(view); });
  }

  [[nodiscard]] const Stretch& stretch_of(const Census& census) const {
    return trace_.stretches[trace_.intervals[census.interval].stretch];
  }

 private:
  /// What the probe chooses the figure's moment by.
  [[nodiscard]] Bytes level_of(const View& view) const {
    return view.is_peak() ? readings_[view.interval].peak : uncollected(view);
  }

  /// The level with start-up's garbage still in it.
  [[nodiscard]] Bytes uncollected(const View& view) const {
    const Reading& reading = readings_[view.interval];
    return view.is_peak() ? reading.peak + reading.collected : reading.uncollected();
  }

  /// In the order of their files and lines. Several stacks may have one place.
  void number_places() {
    using Place = std::tuple<std::string_view, int, std::string_view, std::string_view>;
    std::map<Place, std::vector<const Origin*>> places;
    for (const Census& census : trace_.censuses) {
      for (const SiteCount& count : counts({&census})) {
        if (!place_of_.try_emplace(count.origin.get()).second) continue;
        const Frame& at = count.origin->place;
        places[{at.file, at.line, at.function, at.module}].push_back(count.origin.get());
      }
    }
    for (const auto& origins : places | std::views::values) {
      for (const Origin* origin : origins) place_of_[origin] = places_;
      ++places_;
    }
  }

  [[nodiscard]] std::span<const SiteCount> counts(const View& view) const {
    if (view.census == nullptr || !view.census->pools.contains(pool_)) return {};
    return view.census->pools.at(pool_);
  }

  /// A peak is taken a little early, since a heap does not reach quite the same one again.
  [[nodiscard]] Instant instant_of(const View& view) const {
    const std::int64_t steps = steps_by_[view.interval] + 1;
    if (!view.is_peak() || view.interval == 0)
      return {.samples = view.interval + 1, .steps = steps};
    const Reading& own = readings_[view.interval];
    const Bytes rise = own.peak - readings_[view.interval - 1].end;
    return {.samples = view.interval,
            .level = own.peak + own.imported_at_peak - (rise / 32),
            .steps = steps};
  }

  const Trace& trace_;
  const std::string& pool_;
  const std::vector<Reading>& readings_;
  std::unordered_map<const Origin*, std::size_t> place_of_;
  std::size_t places_ = 0;
  std::vector<std::int64_t> steps_by_;  // The end of each interval.
};

inline View first_of(std::span<const View> views) { return views.empty() ? View{} : views.front(); }
inline View last_of(std::span<const View> views) { return views.empty() ? View{} : views.back(); }

}  // namespace peakgate::census_views
