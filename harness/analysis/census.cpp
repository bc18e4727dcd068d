#include "analysis/census.h"

#include <algorithm>
#include <ranges>

#include "analysis/census_views.h"
#include "analysis/pools.h"

namespace peakgate {
namespace {

using namespace census_views;  // NOLINT(google-build-using-namespace)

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

void keep_telling_sites(std::vector<Site>& sites) {
  constexpr std::size_t kMost = 5;
  constexpr Bytes kLeastShare = 20;
  const auto gain = [](const Site& site) { return site.bytes - site.baseline.value_or(0); };
  const Bytes least = sites.empty() ? 0 : std::max<Bytes>(1, gain(sites.front()) / kLeastShare);
  std::erase_if(sites, [&](const Site& site) { return gain(site) < least; });
  sites.resize(std::min(sites.size(), kMost));
}

}  // namespace peakgate
