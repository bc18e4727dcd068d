#include "analysis/finding_sites.h"

#include "analysis/census_views.h"
#include "analysis/pools.h"
#include "analysis/summary.h"

namespace peakgate {
namespace {

using namespace census_views;  // NOLINT(google-build-using-namespace)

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

}  // namespace

Attribution sites_behind(const Finding& finding, const Trace& trace) {
  if (!is_cause_pool(finding.pool)) return {};
  Attribution cause = FindingSites(finding, trace).find();
  // A batch that is there at one moment and not at the other can dwarf a pile of scalars.
  std::vector<Site> fitting = cause.sites;
  std::erase_if(fitting, [&](const Site& site) { return site.bytes > 4 * finding.bytes; });
  if (is_growth(finding.shape) && total_of(fitting) * 2 >= finding.bytes) cause.sites = fitting;
  return cause;
}

}  // namespace peakgate
