#include "analysis/phases.h"
#include "analysis/pools.h"
#include "analysis/sites/census_views.h"
#include "analysis/sites/sites.h"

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

/// The views of one figure in the order of their time: all of them, and those of each phase.
class Views {
 public:
  Views(const Censuses& censuses, CountAt figure) : all_(censuses.views(figure)) {
    for (const View& view : all_)
      by_phase_[censuses.stretch_of(*view.census).phase].push_back(view);
  }

  [[nodiscard]] std::span<const View> all() const { return all_; }
  [[nodiscard]] std::span<const View> in(const std::string& phase) const {
    const auto found = by_phase_.find(phase);
    return found == by_phase_.end() ? std::span<const View>() : found->second;
  }

 private:
  std::vector<View> all_;
  std::map<std::string, std::vector<View>> by_phase_;
};

std::span<const View> before(std::span<const View> views, std::size_t interval) {
  return {views.begin(), std::ranges::lower_bound(views, interval, {}, &View::interval)};
}

/// What the findings of one pool share.
struct PoolViews {
  PoolViews(const Trace& trace, const std::string& pool) : censuses(trace, pool) {
    for (const CountAt figure : {&SiteCount::step_peak, &SiteCount::later_peak}) {
      for (const View& view : censuses.views(figure)) {
        const std::string& outer = censuses.stretch_of(*view.census).phase;
        const std::string& inner = trace.intervals[view.interval].phase;
        peaks[outer].push_back(view);
        if (inner != outer) peaks[inner].push_back(view);
      }
    }
  }

  Censuses censuses;
  Views last_steps{censuses, &SiteCount::last_step};
  Views fullest_steps{censuses, &SiteCount::fullest_step};
  Views ends{censuses, &SiteCount::now};
  std::map<std::string, std::vector<View>> peaks;
};

/// Each shape is a difference between two moments.
class FindingSites {
 public:
  FindingSites(const Finding& finding, const Phases& phases, const PoolViews& views)
      : finding_(finding), phases_(phases), views_(views) {}

  [[nodiscard]] Attribution find() const {
    switch (finding_.shape) {
      case Shape::kAccumulation:
        return censuses_.gain(censuses_.highest(views_.fullest_steps.in(finding_.phase)),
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
  /// The run's first step for the main phase, and else the last step before the phase first came.
  [[nodiscard]] View before_phase() const {
    if (finding_.phase == phases_.main()) return first_of(views_.last_steps.all());
    const std::vector<std::size_t>& own = phases_[finding_.phase].intervals;
    const std::size_t begins = own.empty() ? SIZE_MAX : own.front();
    const View step = last_of(before(views_.last_steps.all(), begins));
    return step.census != nullptr ? step : last_of(before(views_.ends.all(), begins));
  }

  [[nodiscard]] Attribution lasting() const {
    std::span<const View> steps = views_.last_steps.in(finding_.phase);
    if (steps.empty()) steps = views_.last_steps.in(phases_.main());
    Attribution all = censuses_.gain(last_of(steps), before_phase());
    if (finding_.shape == Shape::kLeak && total_of(all.sites) * 4 < finding_.bytes) {
      // A collection came just before the end.
      const View fullest = censuses_.highest(views_.fullest_steps.in(finding_.phase));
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
    // A climb that began late grew in only one half, so a trickle through both is not its cause.
    const Bytes all_along = times(finding_.bytes_per_step, phases_.steps_for(finding_.phase));
    if (total_of(steady) * 3 >= std::max(finding_.bytes, all_along)) all.sites = steady;
    return all;
  }

  /// Of the many visits that may hold it, the first few say all.
  [[nodiscard]] Attribution carried_over() const {
    constexpr std::size_t kMostVisits = 64;
    const Trace& trace = phases_.trace();
    const std::vector<std::size_t>& visits = phases_[finding_.phase].stretches;
    const auto born = std::ranges::find(visits, finding_.epoch,
                                        [&](std::size_t i) { return trace.stretches[i].epoch; });
    if (born == visits.end()) return {};
    const auto holding = [&](const Views& views) {
      std::span<const View> all = views.in(finding_.held_through);
      all = all.subspan(before(all, trace.stretches[*born].last).size());
      return all.first(std::min(all.size(), kMostVisits));
    };
    std::span<const View> ends = holding(views_.last_steps);
    if (ends.empty()) ends = holding(views_.ends);
    return censuses_.gain(censuses_.highest(ends), before_phase());
  }

  [[nodiscard]] Attribution spike() const {
    if (!views_.peaks.contains(finding_.phase)) return {};
    return censuses_.gain(censuses_.highest(views_.peaks.at(finding_.phase)), before_phase());
  }

  const Finding& finding_;
  const Phases& phases_;
  const PoolViews& views_;
  const Censuses& censuses_ = views_.censuses;
};

}  // namespace

void find_sites_behind(std::vector<Finding>& findings, const Trace& trace) {
  const Phases phases(trace);
  ByPool<PoolViews> views;
  for (Finding& finding : findings) {
    if (is_resident_pool(finding.pool)) continue;
    const PoolViews& own = views.try_emplace(finding.pool, trace, finding.pool).first->second;
    finding.cause = FindingSites(finding, phases, own).find();
    // A batch that is there at one moment and not at the other can dwarf a pile of scalars.
    std::vector<Site> fitting = finding.cause.sites;
    std::erase_if(fitting, [&](const Site& site) { return site.bytes > 4 * finding.bytes; });
    if (is_growth(finding.shape) && total_of(fitting) * 2 >= finding.bytes)
      finding.cause.sites = fitting;
  }
}

}  // namespace peakgate
