#include "analysis/census.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "analysis/pools.h"
#include "analysis/summary.h"

namespace peakgate {
namespace {

using Figure = Bytes SiteCount::*;

/// One moment of one census. With no census, nothing is held.
struct View {
  const Census* census = nullptr;
  Figure figure = &SiteCount::now;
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
    std::unordered_map<const Origin*, Bytes> before;
    for (const SiteCount& count : counts(earlier))
      before[count.origin.get()] = count.*earlier.figure;
    std::vector<Site> sites(places_);
    std::vector<Bytes> most(places_);
    for (const SiteCount& count : counts(later)) {
      const Bytes gained = count.*later.figure - before[count.origin.get()];
      const std::size_t place = place_of_.at(count.origin.get());
      Site& site = sites[place];
      site.bytes += count.*later.figure;
      if (gained <= 0) continue;
      site.is_estimate |= count.is_estimate;
      site.digests.push_back(count.origin->digest);
      if (later.is_peak() && count.*later.figure > count.last_step) {
        site.passing_bytes += count.*later.figure - count.last_step;
        site.passing_digests.push_back(count.origin->digest);
      }
      if (gained <= most[place]) continue;
      most[place] = gained;
      site.origin = count.origin;
      site.life = count.life;
    }
    for (const SiteCount& count : counts(earlier)) {
      sites[place_of_.at(count.origin.get())].bytes -= count.*earlier.figure;
    }
    Attribution gained{.when = instant_of(later)};
    for (Site& site : sites) {
      if (site.bytes > 0 && site.origin) gained.sites.push_back(std::move(site));
    }
    std::ranges::stable_sort(gained.sites, std::greater(), &Site::bytes);
    return gained;
  }

  /// For each census of the stretches that `accepts` chooses, its view of the figure, if it has
  /// one.
  template <typename Accepts>
  [[nodiscard]] std::vector<View> views(Figure figure, Accepts accepts) const {
    std::vector<View> found;
    for (const Census& census : trace_.censuses) {
      if (!accepts(stretch_of(census))) continue;
      if (const std::optional<View> one = view(census, figure)) found.push_back(*one);
    }
    return found;
  }

  [[nodiscard]] std::optional<View> view(const Census& census, Figure figure) const {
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

  [[nodiscard]] Bytes level_of(const View& view) const {
    return view.is_peak() ? readings_[view.interval].peak : readings_[view.interval].end;
  }

  [[nodiscard]] View highest(const std::vector<View>& views) const {
    if (views.empty()) return {};
    return std::ranges::max(views, {}, [&](const View& view) { return level_of(view); });
  }

  [[nodiscard]] const Stretch& stretch_of(const Census& census) const {
    return trace_.stretches[trace_.intervals[census.interval].stretch];
  }

 private:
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
    const Bytes peak = readings_[view.interval].peak;
    const Bytes rise = peak - readings_[view.interval - 1].end;
    return {.samples = view.interval, .level = peak - (rise / 32), .steps = steps};
  }

  const Trace& trace_;
  const std::string& pool_;
  const std::vector<Reading>& readings_;
  std::unordered_map<const Origin*, std::size_t> place_of_;
  std::size_t places_ = 0;
  std::vector<std::int64_t> steps_by_;  // The end of each interval.
};

bool any(const Stretch& /*stretch*/) { return true; }

View first_of(const std::vector<View>& views) { return views.empty() ? View{} : views.front(); }
View last_of(const std::vector<View>& views) { return views.empty() ? View{} : views.back(); }

using Line = std::pair<std::string_view, int>;

Line line_of(const Site& site) { return {site.origin->place.file, site.origin->place.line}; }

std::map<Line, Site> by_line(const Attribution& gain) {
  std::map<Line, Site> sites;
  for (const Site& site : gain.sites) sites.emplace(line_of(site), site);
  return sites;
}

/// Each shape is a difference between two moments.
class FindingSites {
 public:
  FindingSites(const Finding& finding, const Trace& trace)
      : finding_(finding), trace_(trace), censuses_(trace, finding.pool) {}

  [[nodiscard]] Attribution find() const {
    switch (finding_.shape) {
      case Shape::kAccumulation:
        return censuses_.gain(censuses_.highest(in(finding_.phase, &SiteCount::fullest_step)),
                              before_phase());
      case Shape::kCarryOver:
        return carried_over();
      case Shape::kSpike:
        return spike();
      default:
        return lasting();
    }
  }

 private:
  [[nodiscard]] std::vector<View> in(const std::string& phase, Figure figure) const {
    return censuses_.views(figure, [&](const Stretch& stretch) { return stretch.phase == phase; });
  }

  /// The run's first step for the main phase, and else the last step before the phase first came.
  [[nodiscard]] View before_phase() const {
    const auto first = std::ranges::find(trace_.stretches, finding_.phase, &Stretch::phase);
    const std::vector<View> steps = censuses_.views(&SiteCount::last_step, any);
    if (finding_.phase == main_) return first_of(steps);
    const auto earlier = [&](const Stretch& stretch) { return &stretch < std::to_address(first); };
    const View step = last_of(censuses_.views(&SiteCount::last_step, earlier));
    return step.census != nullptr ? step : last_of(censuses_.views(&SiteCount::now, earlier));
  }

  [[nodiscard]] Attribution lasting() const {
    std::vector<View> steps = in(finding_.phase, &SiteCount::last_step);
    if (steps.empty()) steps = in(main_, &SiteCount::last_step);
    Attribution all = censuses_.gain(last_of(steps), before_phase());
    if (finding_.shape == Shape::kLeak && total_of(all.sites) * 4 < finding_.bytes) {
      // A collection came just before the end.
      const View fullest = censuses_.highest(in(finding_.phase, &SiteCount::fullest_step));
      Attribution earlier = censuses_.gain(fullest, before_phase());
      if (total_of(earlier.sites) > total_of(all.sites) * 2) return earlier;
    }
    if (finding_.shape != Shape::kLeak || steps.size() < 2) return all;
    // What came once, such as lazy state, is no part of a leak however large.
    const auto middle =
        std::ranges::lower_bound(steps, steps.back().interval / 2, {}, &View::interval);
    const View& half = *std::min(middle, steps.end() - 2);
    const auto early = by_line(censuses_.gain(half, before_phase()));
    const auto late = by_line(censuses_.gain(steps.back(), half));
    std::vector<Site> steady = all.sites;
    std::erase_if(steady, [&](const Site& site) {
      return !early.contains(line_of(site)) || !late.contains(line_of(site));
    });
    // One line may have both, on different stacks.
    for (Site& site : steady) site.digests = late.at(line_of(site)).digests;
    // A leak that began late grew in only one half.
    if (total_of(steady) * 3 >= finding_.bytes) all.sites = steady;
    return all;
  }

  [[nodiscard]] Attribution carried_over() const {
    const auto born = std::ranges::find_if(trace_.stretches, [&](const Stretch& stretch) {
      return stretch.phase == finding_.phase && stretch.epoch == finding_.epoch;
    });
    const auto holds = [&](const Stretch& stretch) {
      return &stretch > std::to_address(born) && stretch.phase == finding_.held_through;
    };
    std::vector<View> ends = censuses_.views(&SiteCount::last_step, holds);
    if (ends.empty()) ends = censuses_.views(&SiteCount::now, holds);
    return censuses_.gain(censuses_.highest(ends), before_phase());
  }

  [[nodiscard]] Attribution spike() const {
    std::vector<View> peaks = censuses_.views(&SiteCount::step_peak, any);
    std::ranges::copy(censuses_.views(&SiteCount::later_peak, any), std::back_inserter(peaks));
    std::erase_if(peaks, [&](const View& view) {
      return trace_.intervals[view.interval].phase != finding_.phase &&
             censuses_.stretch_of(*view.census).phase != finding_.phase;
    });
    return censuses_.gain(censuses_.highest(peaks), before_phase());
  }

  const Finding& finding_;
  const Trace& trace_;
  Censuses censuses_;
  std::string main_ = main_phase(trace_);
};

void add_levels(std::vector<SiteLevels>& levels, const Trace& trace, const std::string& pool) {
  const Censuses censuses(trace, pool);
  const View start =
      is_judged_above_start(pool) ? first_of(censuses.views(&SiteCount::last_step, any)) : View{};
  const auto add = [&](const std::optional<View>& view, const std::string& phase) {
    if (!view || (phase == kSetupPhase && !is_tensor_pool(pool))) return;
    levels.push_back({.pool = pool,
                      .phase = phase,
                      .epoch = trace.epoch_of(view->interval),
                      .measure = view->is_peak() ? Measure::kPeak : Measure::kEnd,
                      .held = censuses.gain(*view, start)});
  };
  for (const Census& census : trace.censuses) {
    const Stretch& stretch = censuses.stretch_of(census);
    const bool is_superseded =
        &census != &trace.censuses.back() && &censuses.stretch_of((&census)[1]) == &stretch;
    if (is_superseded) continue;
    const Interval& last = trace.intervals[census.interval];
    const bool ends_elsewhere = last.phase == kUnmarkedPhase;
    add(censuses.view(census, &SiteCount::step_peak), stretch.phase);
    add(censuses.view(census, &SiteCount::later_peak), ends_elsewhere ? last.phase : stretch.phase);
    const bool ends_at_step = ends_elsewhere || last.at_step_end;
    add(censuses.view(census, ends_at_step ? &SiteCount::last_step : &SiteCount::now),
        stretch.phase);
  }
}

}  // namespace

Bytes SiteLevels::total() const { return total_of(held.sites); }

std::vector<SiteLevels> site_levels(const Trace& trace) {
  std::vector<SiteLevels> levels;
  for (const std::string& pool : trace.pools | std::views::keys) {
    if (is_cause_pool(pool)) add_levels(levels, trace, pool);
  }
  return levels;
}

Attribution sites_behind(const Finding& finding, const Trace& trace) {
  if (!is_cause_pool(finding.pool)) return {};
  Attribution cause = FindingSites(finding, trace).find();
  // A batch that is there at one moment and not at the other can dwarf a pile of scalars.
  std::vector<Site> fitting = cause.sites;
  std::erase_if(fitting, [&](const Site& site) { return site.bytes > 4 * finding.bytes; });
  if (is_growth(finding.shape) && total_of(fitting) * 2 >= finding.bytes) cause.sites = fitting;
  return cause;
}

void keep_telling_sites(std::vector<Site>& sites) {
  constexpr std::size_t kMost = 5;
  constexpr Bytes kLeastShare = 20;
  const auto gain = [](const Site& site) { return site.bytes - site.baseline.value_or(0); };
  const Bytes least = sites.empty() ? 0 : std::max<Bytes>(1, gain(sites.front()) / kLeastShare);
  std::erase_if(sites, [&](const Site& site) { return gain(site) < least; });
  sites.resize(std::min(sites.size(), kMost));
}

}  // namespace peakgate
