#include "analysis/sites/site_growth.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

namespace peakgate {
namespace {

SiteName name_of(const Origin& origin) {
  const Frame& place = origin.place;
  const std::string& file = place.file.empty() ? place.module : place.file;
  const bool has_only_number = origin.source.empty() && place.line > 0;
  return {.file = file.substr(file.rfind('/') + 1),
          .function = place.function,
          .source = has_only_number ? "line " + std::to_string(place.line) : origin.source};
}

void add_figures(std::vector<SiteFigure>& figures, const SiteLevels& levels) {
  constexpr std::size_t kMost = 40;
  // A tensor pool's tolerance is four times the first, and the heap's floor twice the second.
  const Bytes least = levels.pool == kHeapPool && levels.measure != Measure::kGrowth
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

/// A process's site levels, by what a regression knows of itself.
class LevelsIndex {
 public:
  explicit LevelsIndex(const ProcessReport& process) {
    for (const SiteLevels& levels : process.site_levels) {
      for (const char* phase : {levels.phase.c_str(), kAnyPhase}) {
        if (phase == kAnyPhase && levels.phase == kImportsPhase) continue;
        const SiteLevels*& best = index_[{levels.pool, levels.measure, phase}][levels.epoch];
        if (best == nullptr || levels.total() > best->total()) best = &levels;
      }
    }
  }

  /// The regression's own phase if there is such, and in that the nearest epoch.
  [[nodiscard]] const SiteLevels* nearest(const Comparison& regression) const {
    auto found = index_.find({regression.site_pool(), regression.measure, regression.phase});
    if (found == index_.end())
      found = index_.find({regression.site_pool(), regression.measure, kAnyPhase});
    if (regression.measure == Measure::kGrowth || found == index_.end()) return nullptr;
    const auto& by_epoch = found->second;
    const auto later = by_epoch.lower_bound(regression.epoch);
    if (later == by_epoch.begin()) return later->second;
    const auto earlier = std::prev(later);
    const bool is_later_nearer = later != by_epoch.end() && later->first - regression.epoch <=
                                                                regression.epoch - earlier->first;
    return (is_later_nearer ? later : earlier)->second;
  }

 private:
  static constexpr const char* kAnyPhase = "";

  std::map<std::tuple<std::string, Measure, std::string>, std::map<int, const SiteLevels*>> index_;
};

/// A baseline's sites, by what a regression knows of itself.
class FiguresIndex {
 public:
  explicit FiguresIndex(const Profile& baseline) : baseline_(baseline) {
    for (const SiteFigure& figure : baseline.sites) {
      Phase& own = phases_[{figure.pool, figure.measure, figure.phase}];
      own.figures.push_back(figure);
      own.total += figure.bytes;
      if (figure.phase == kImportsPhase) continue;
      const Phase*& fullest = fullest_[{figure.pool, figure.measure}];
      if (fullest == nullptr || own.total > fullest->total) fullest = &own;
    }
  }

  /// A phase that the baseline lacks is held against the one that had the most.
  [[nodiscard]] std::vector<SiteFigure> of(const Comparison& regression) const {
    const auto own = phases_.find({regression.site_pool(), regression.measure, regression.phase});
    if (own != phases_.end()) return own->second.figures;
    const bool has_phase = std::ranges::any_of(
        regression.is_whole ? baseline_.whole : baseline_.epochs,
        [&](const EpochSummary& epoch) { return epoch.find_phase(regression.phase) != nullptr; });
    const auto fullest = fullest_.find({regression.site_pool(), regression.measure});
    if (has_phase || fullest == fullest_.end()) return {};
    return fullest->second->figures;
  }

  [[nodiscard]] bool is_empty() const { return phases_.empty(); }

 private:
  struct Phase {
    std::vector<SiteFigure> figures;
    Bytes total = 0;
  };

  const Profile& baseline_;
  std::map<std::tuple<std::string, Measure, std::string>, Phase> phases_;
  std::map<std::pair<std::string, Measure>, const Phase*> fullest_;
};

/// The first finding of each pool and shape: by its phase, and under no phase.
using Findings = std::map<std::tuple<std::string, Shape, std::string>, const Finding*>;

Findings findings_in(const Shapes& shapes) {
  Findings first;
  for (const auto* findings : {&shapes.findings, &shapes.growth}) {
    for (const Finding& finding : *findings) {
      first.try_emplace({finding.pool, finding.shape, finding.phase}, &finding);
      first.try_emplace({finding.pool, finding.shape, ""}, &finding);
    }
  }
  return first;
}

/// Whether a peak has risen though the end of its phase has hardly done so.
bool has_grown_in_passing(const Comparison& regression, const Profile& now, const Profile& before) {
  if (regression.measure != Measure::kPeak || is_growth(regression.shape)) return false;
  if (regression.is_whole) return false;
  const auto end_in = [&](const Profile& profile) -> Bytes {
    const auto epoch = std::min<std::size_t>(regression.epoch, profile.epochs.size() - 1);
    const PhaseSummary* phase = profile.epochs[epoch].find_phase(regression.phase);
    const ByPool<Levels>& pools = phase != nullptr ? phase->pools : profile.epochs[epoch].pools;
    return pools.contains(regression.pool) ? pools.at(regression.pool).end.bytes : 0;
  };
  return (end_in(now) - end_in(before)) * 4 < regression.rise();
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

/// Whether the first line has gained far more than the pool, and is not the finding's first.
bool has_other_line_first(const Attribution& cause, const Comparison& regression,
                          const Attribution& finding) {
  if (cause.sites.empty() || finding.sites.empty()) return false;
  const Site& first = cause.sites.front();
  return first.bytes - first.baseline.value_or(0) > 2 * regression.rise() &&
         name_of(*finding.sites.front().origin) != name_of(*first.origin);
}

Attribution ranked_sites(const Comparison& regression, const Finding* finding,
                         const SiteLevels* levels, const FiguresIndex& baseline) {
  // With nothing to rank against, what grew within the run says more than what is large.
  const bool uses_finding = finding != nullptr && !finding->cause.sites.empty() &&
                            (levels == nullptr || baseline.is_empty());
  Attribution cause;
  if (levels != nullptr) cause = levels->held;
  if (uses_finding) cause = finding->cause;
  if (!baseline.is_empty()) rank_by_growth(cause.sites, baseline.of(regression));
  // A small pile can move the peak to another moment of the step, whose lines are not the pile's.
  if (!uses_finding && finding != nullptr && is_growth(finding->shape) &&
      has_other_line_first(cause, regression, finding->cause))
    cause = finding->cause;
  keep_telling_sites(cause.sites);
  cause.sites.shrink_to_fit();
  return cause;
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
    if (!growth.is_drift() && !growth.is_garbage())
      consider({growth.pool, growth.phase, 0, Measure::kGrowth, growth.cause});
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
    if (figures.empty()) return;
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
    const Bytes surplus = site->baseline.value_or(0) - site->bytes;
    if (surplus <= 0) continue;
    const SiteName name = name_of(*site->origin);
    const auto twin = std::find_if(
        site + 1, sites.end(), [&](const Site& other) { return name_of(*other.origin) == name; });
    if (twin == sites.end()) continue;
    twin->baseline = surplus;
    site->baseline = site->bytes;
  }
  for (Site& site : sites) {
    if (site.baseline) continue;
    credit(site, [&](const SiteFigure& old, const SiteName& /*name*/) {
      return std::abs(old.bytes - site.bytes) * 10 <= site.bytes;
    });
    site.baseline = site.baseline.value_or(0);
  }
  std::ranges::stable_sort(sites, {},
                           [](const Site& site) { return site.baseline.value_or(0) - site.bytes; });
  std::erase_if(figures, [](const SiteFigure& figure) { return figure.bytes == 0; });
  return figures;
}

void attribute(std::span<Comparison> regressions, const ProcessReport& process,
               const Profile& baseline) {
  if (regressions.empty()) return;
  const LevelsIndex index(process);
  const FiguresIndex figures(baseline);
  Findings findings = findings_in(process.shapes);
  // One fault fails every epoch, and a long run's epochs share their censuses.
  using Case = std::tuple<const Finding*, const SiteLevels*, std::string, std::string, Measure>;
  std::map<Case, Attribution> ranked;
  for (Comparison& regression : regressions) {
    const bool is_slope = regression.measure == Measure::kGrowth;
    const Finding* finding =
        findings[{regression.pool, regression.shape, is_slope ? regression.phase : ""}];
    const SiteLevels* levels = index.nearest(regression);
    const auto [known, is_new] = ranked.try_emplace(
        {finding, levels, regression.site_pool(), regression.phase, regression.measure});
    if (is_new) known->second = ranked_sites(regression, finding, levels, figures);
    Attribution& cause = regression.cause = known->second;
    // A line such as `optimizer.step()` also has lasting state, whose holder is then no news.
    if (has_grown_in_passing(regression, process.profile, baseline)) {
      for (Site& site : cause.sites) {
        if (site.baseline.value_or(0) > 0 && site.passing_bytes > 0)
          site.digests = site.passing_digests;
      }
    }
    if (finding != nullptr && finding->cause.when) look_for_holder_as_in(finding->cause, cause);
  }
}

}  // namespace peakgate
