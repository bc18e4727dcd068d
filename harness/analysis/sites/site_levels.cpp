#include <algorithm>
#include <ranges>

#include "analysis/figures/profile.h"
#include "analysis/figures/summary.h"
#include "analysis/pools.h"
#include "analysis/sites/census_views.h"
#include "analysis/sites/sites.h"

namespace peakgate {
namespace {

using namespace census_views;  // NOLINT(google-build-using-namespace)

/// Only a large rise fails the whole run.
SiteLevels without_small_sites(SiteLevels levels) {
  std::erase_if(levels.held.sites, [](const Site& site) { return site.bytes < 2 << 20; });
  levels.held.sites.shrink_to_fit();
  return levels;
}

void add_levels(std::vector<SiteLevels>& levels, const Trace& trace, const std::string& pool) {
  const Censuses censuses(trace, pool);
  const View start = pool == kHeapPool ? first_of(censuses.views(&SiteCount::last_step)) : View{};
  const std::vector<std::string> phases_in_whole = whole_phases(trace);
  const auto add = [&](const std::optional<View>& view, const std::string& phase) {
    if (!view) return;
    SiteLevels one{.pool = pool,
                   .phase = phase,
                   .epoch = trace.epoch_of(view->interval),
                   .measure = view->is_peak() ? Measure::kPeak : Measure::kEnd};
    if (phase != kSetupPhase || pool != kHeapPool) {
      levels.push_back(one);
      levels.back().held = censuses.gain(*view, start);
    }
    if (pool != kHeapPool) return;
    one.pool = kWholeHeap;
    one.phase = phases_in_whole[view->interval];
    one.held = censuses.gain(*view, {});
    levels.push_back(without_small_sites(std::move(one)));
  };
  for (const Census& census : trace.censuses) {
    const Stretch& stretch = censuses.stretch_of(census);
    const bool is_superseded =
        &census != &trace.censuses.back() && &censuses.stretch_of((&census)[1]) == &stretch;
    const std::optional<View> top =
        stretch.phase == kSetupPhase ? censuses.view(census, &SiteCount::later_peak) : std::nullopt;
    if (top) {
      // Set-up may be several stretches with steps, which were joined when training began.
      add(View{&census, &SiteCount::step_peak, top->interval}, kSetupPhase);
      if (is_superseded) add(top, kSetupPhase);
    }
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
    if (has_gated_levels(pool) && !is_resident_pool(pool)) add_levels(levels, trace, pool);
  }
  return levels;
}

SiteLevels import_sites(const Trace& trace) {
  SiteLevels levels{.pool = kWholeHeap, .phase = kImportsPhase};
  const std::string pool = kHeapPool;
  if (!trace.pools.contains(pool)) return levels;
  const Trace imports = imports_alone(trace);
  const Censuses censuses(imports, pool);
  // The last import may come late, and the exit frees much.
  for (const View& view :
       censuses.views(&SiteCount::now) | std::views::reverse | std::views::take(4)) {
    Attribution held = censuses.gain(view, {});
    if (total_of(held.sites) > levels.total()) levels.held = std::move(held);
  }
  return without_small_sites(std::move(levels));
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
