#include "analysis/site_growth.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <tuple>
#include <utility>

namespace peakgate {
namespace {

SiteName name_of(const Origin& origin) {
  const Frame& place = origin.place;
  const std::filesystem::path file = place.file.empty() ? place.module : place.file;
  const bool has_only_number = origin.source.empty() && place.line > 0;
  return {.file = file.filename(),
          .function = place.function,
          .source = has_only_number ? "line " + std::to_string(place.line) : origin.source};
}

void add_figures(std::vector<SiteFigure>& figures, const SiteLevels& levels) {
  constexpr std::size_t kMost = 40;
  // A tensor pool's tolerance is four times the first, and the heap's floor twice the second.
  const Bytes least = levels.pool == "heap" && levels.measure != Measure::kGrowth
                          ? std::max<Bytes>(levels.total() / 400, 64 << 10)
                          : levels.total() / 400;
  std::map<SiteName, SiteFigure> by_name;
  for (const Site& site : levels.held.sites | std::views::take(kMost)) {
    if (site.bytes < least) break;
    const SiteFigure empty{.pool = levels.pool,
                           .phase = levels.phase,
                           .measure = levels.measure,
                           .name = name_of(*site.origin),
                           .place = site.origin->place};
    SiteFigure& figure = by_name.try_emplace(empty.name, empty).first->second;
    figure.bytes += site.bytes;
    figure.is_estimate |= site.is_estimate;
  }
  std::ranges::copy(by_name | std::views::values, std::back_inserter(figures));
}

/// The regression's own phase if there is such, and in that the nearest epoch.
const SiteLevels* levels_for(const Comparison& regression, const ProcessReport& process) {
  const SiteLevels* best = nullptr;
  const auto distance = [&](const SiteLevels& levels) {
    return std::tuple(levels.phase != regression.phase, std::abs(levels.epoch - regression.epoch),
                      -levels.total());
  };
  for (const SiteLevels& levels : process.site_levels) {
    if (levels.pool != regression.pool || levels.measure != regression.measure) continue;
    if (best == nullptr || distance(levels) < distance(*best)) best = &levels;
  }
  return best;
}

/// A phase that the baseline lacks is held against the one that had the most.
std::vector<SiteFigure> figures_for(const Comparison& regression, const Profile& baseline) {
  std::map<std::string, std::vector<SiteFigure>> by_phase;
  std::map<std::string, Bytes> totals;
  for (const SiteFigure& figure : baseline.sites) {
    if (figure.pool != regression.pool || figure.measure != regression.measure) continue;
    by_phase[figure.phase].push_back(figure);
    totals[figure.phase] += figure.bytes;
  }
  const bool has_phase = std::ranges::any_of(baseline.epochs, [&](const EpochSummary& epoch) {
    return epoch.find_phase(regression.phase) != nullptr;
  });
  if (has_phase || totals.empty() || by_phase.contains(regression.phase))
    return by_phase[regression.phase];
  return by_phase[std::ranges::max_element(totals, {}, [](const auto& pair) {
                    return pair.second;
                  })->first];
}

const Finding* finding_for(const Comparison& regression, const ProcessReport& process) {
  const bool is_slope = regression.measure == Measure::kGrowth;
  for (const auto* findings : {&process.shapes.findings, &process.shapes.growth}) {
    for (const Finding& finding : *findings) {
      if (finding.pool != regression.pool || finding.shape != regression.shape) continue;
      if (!is_slope || finding.phase == regression.phase) return &finding;
    }
  }
  return nullptr;
}

/// Whether a peak has risen though the end of its phase has hardly done so.
bool has_grown_in_passing(const Comparison& regression, const Profile& now, const Profile& before) {
  if (regression.measure != Measure::kPeak || is_growth(regression.shape)) return false;
  const auto end_in = [&](const Profile& profile) -> Bytes {
    const auto epoch = std::min<std::size_t>(regression.epoch, profile.epochs.size() - 1);
    const PhaseSummary* phase = profile.epochs[epoch].find_phase(regression.phase);
    const ByPool<Levels>& pools = phase != nullptr ? phase->pools : profile.epochs[epoch].pools;
    return pools.contains(regression.pool) ? pools.at(regression.pool).end : 0;
  };
  return (end_in(now) - end_in(before)) * 4 < regression.measured - regression.baseline;
}

/// One line, such as `trainer.fit()`, has many stacks, and the finding knows which of them grew.
void look_for_holder_as_in(const Attribution& finding, Attribution& regression) {
  regression.when = finding.when;
  for (Site& site : regression.sites) {
    const auto twin = std::ranges::find_if(finding.sites, [&](const Site& other) {
      return name_of(*other.origin) == name_of(*site.origin);
    });
    if (twin != finding.sites.end()) site.digests = twin->digests;
  }
}

}  // namespace

std::vector<SiteFigure> site_figures(const ProcessReport& process) {
  std::map<std::tuple<std::string, std::string, Measure>, SiteLevels> highest;
  const auto consider = [&](const SiteLevels& levels) {
    SiteLevels& best = highest[{levels.pool, levels.phase, levels.measure}];
    if (levels.total() > best.total()) best = levels;
  };
  std::ranges::for_each(process.site_levels, consider);
  for (const Finding& growth : process.shapes.growth) {
    if (!growth.is_drift) consider({growth.pool, growth.phase, 0, Measure::kGrowth, growth.cause});
  }
  std::vector<SiteFigure> figures;
  for (const SiteLevels& levels : highest | std::views::values) add_figures(figures, levels);
  return figures;
}

Site site_of(const SiteFigure& figure) {
  Origin origin{.place = figure.place, .source = figure.name.source};
  if (origin.place.file.empty() && origin.place.module.empty())
    origin.place.file = figure.name.file;
  origin.place.function = figure.name.function;
  return {.origin = std::make_shared<Origin>(origin),
          .bytes = figure.bytes,
          .is_estimate = figure.is_estimate};
}

std::vector<SiteFigure> rank_by_growth(std::vector<Site>& sites, std::vector<SiteFigure> figures) {
  const auto credit = [&](Site& site, auto matches) {
    const SiteName name = name_of(*site.origin);
    for (SiteFigure& figure : figures) {
      if (figure.name.file != name.file || figure.name.function != name.function) continue;
      if (figure.bytes == 0 || !matches(figure, name)) continue;
      site.baseline = std::exchange(figure.bytes, 0);
      return;
    }
  };
  for (Site& site : sites) {
    credit(site, [](const SiteFigure& old, const SiteName& name) { return old.name == name; });
  }
  // Lines with the same text have one figure; what the first did not need is the next one's.
  for (auto site = sites.begin(); site != sites.end(); ++site) {
    if (site->baseline.value_or(0) <= site->bytes) continue;
    const auto twin = std::find_if(site + 1, sites.end(), [&](const Site& other) {
      return name_of(*other.origin) == name_of(*site->origin);
    });
    if (twin != sites.end())
      twin->baseline = std::exchange(*site->baseline, site->bytes) - site->bytes;
  }
  for (Site& site : sites) {
    if (site.baseline) continue;
    credit(site, [&](const SiteFigure& old, const SiteName& /*name*/) {
      return std::abs(old.bytes - site.bytes) * 10 <= site.bytes;
    });
    site.baseline = site.baseline.value_or(0);
  }
  std::ranges::stable_sort(sites, {}, [](const Site& site) { return *site.baseline - site.bytes; });
  std::erase_if(figures, [](const SiteFigure& figure) { return figure.bytes == 0; });
  return figures;
}

Attribution sites_behind(const Comparison& regression, const ProcessReport& process,
                         const Profile& baseline) {
  const Finding* finding = finding_for(regression, process);
  const SiteLevels* levels = levels_for(regression, process);
  // With nothing to rank against, what grew within the run says more than what is large.
  const bool uses_finding = finding != nullptr && !finding->cause.sites.empty() &&
                            (levels == nullptr || baseline.sites.empty());
  Attribution cause;
  if (levels != nullptr) cause = levels->held;
  if (uses_finding) cause = finding->cause;
  if (!baseline.sites.empty()) rank_by_growth(cause.sites, figures_for(regression, baseline));
  keep_telling_sites(cause.sites);
  // A line such as `optimizer.step()` also has lasting state, whose holder is then no news.
  if (has_grown_in_passing(regression, process.profile, baseline)) {
    for (Site& site : cause.sites) {
      if (site.baseline.value_or(0) > 0 && site.passing_bytes > 0)
        site.digests = site.passing_digests;
    }
  }
  if (finding != nullptr && finding->cause.when) look_for_holder_as_in(finding->cause, cause);
  return cause;
}

}  // namespace peakgate
