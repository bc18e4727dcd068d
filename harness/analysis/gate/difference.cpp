#include "analysis/gate/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "analysis/figures/profile.h"
#include "analysis/gate/allowances.h"
#include "analysis/roles.h"
#include "analysis/sites/site_growth.h"

namespace peakgate {
namespace {

Bytes size_of_change(const Comparison& change) { return std::abs(change.rise()); }

class ProfileDifference {
 public:
  ProfileDifference(const Profile& before, const Profile& after, const Terms& terms,
                    Difference& all)
      : before_(with_cuda_numbered_as(before, after.pools())),
        after_(after),
        terms_(terms),
        all_(all) {}

  void run() {
    note_presence("pool", before_.pools(), after_.pools());
    note_presence("phase", phases_of(before_), phases_of(after_));
    if (before_.epochs.size() != after_.epochs.size()) {
      all_.structure.push_back(fmt::format("{} went from {} epochs to {}", after_.role,
                                           before_.epochs.size(), after_.epochs.size()));
    }
    std::vector<std::string> pools;
    std::ranges::set_intersection(before_.pools(), after_.pools(), std::back_inserter(pools));
    std::ranges::stable_sort(pools, {}, [](const std::string& pool) {
      return std::pair(!is_tensor_pool(pool), !is_cause_pool(pool));
    });
    for (const std::string& pool : pools) compare_pool(pool);
  }

 private:
  static std::set<std::string> phases_of(const Profile& profile) {
    std::set<std::string> names;
    for (const EpochSummary& epoch : profile.epochs) {
      for (const PhaseSummary& phase : epoch.phases) names.insert(phase.name);
    }
    return names;
  }

  void note_presence(const char* kind, const std::set<std::string>& before,
                     const std::set<std::string>& after) {
    std::vector<std::string> names;
    std::ranges::set_symmetric_difference(before, after, std::back_inserter(names));
    for (const std::string& name : names) {
      all_.structure.push_back(fmt::format("{} {} of {} is {}", kind, name, after_.role,
                                           after.contains(name) ? "new" : "gone"));
    }
  }

  void compare_pool(const std::string& pool) {
    std::vector<Comparison> changes = changes_in(pool, /*is_whole=*/false);
    // A figure of the whole run is shown where it adds to those before it.
    Bytes told =
        changes.empty() ? 0 : size_of_change(std::ranges::max(changes, {}, size_of_change));
    for (const Comparison& change : changes_in(pool, /*is_whole=*/true)) {
      const bool is_apart = change.phase == kImportsPhase;
      if (is_apart || size_of_change(change) > told + (told / 4)) changes.push_back(change);
      if (!is_apart) told = std::max(told, size_of_change(change));
    }
    std::ranges::stable_sort(changes, {},
                             [](const Comparison& c) { return std::tie(c.phase, c.measure); });
    compare_growth(changes, pool);
    if (changes.empty()) return;
    if (before_.peaks.contains(pool) && after_.peaks.contains(pool) &&
        before_.peaks.at(pool).kinds.total() != after_.peaks.at(pool).kinds.total())
      all_.peaks.push_back({after_.role, pool, before_.peaks.at(pool), after_.peaks.at(pool)});
    compare_sites(std::ranges::max(changes, {}, size_of_change));
    std::ranges::move(changes, std::back_inserter(all_.figures));
  }

  [[nodiscard]] std::vector<Comparison> changes_in(const std::string& pool, bool is_whole) const {
    const Epochs& before = is_whole ? before_.whole : before_.epochs;
    const Epochs& after = is_whole ? after_.whole : after_.epochs;
    std::vector<Comparison> changes;
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      const std::size_t earlier = changes.size();
      Comparison at{
          .pool = pool, .process = after_.role, .epoch = static_cast<int>(i), .is_whole = is_whole};
      for (const PhaseSummary& phase : after[i].phases) {
        at.phase = phase.name;
        if (const PhaseSummary* twin = before[i].find_phase(phase.name))
          compare(changes, at, twin->pools, phase.pools);
      }
      at.phase = kUnmarkedPhase;
      if (changes.size() == earlier) compare(changes, at, before[i].pools, after[i].pools);
    }
    return changes;
  }

  void compare(std::vector<Comparison>& changes, Comparison change, const ByPool<Levels>& before,
               const ByPool<Levels>& after) const {
    const std::string pool = change.pool;
    if (!before.contains(pool) || !after.contains(pool)) return;
    for (const Measure measure : kLevelMeasures) {
      change.measure = measure;
      const Figure& old = before.at(pool)[measure];
      const Figure& now = after.at(pool)[measure];
      // Format 1 has no real figures.
      const bool are_real = before_.whole.empty() == after_.whole.empty();
      change.set(are_real ? old : Figure::of(old.bytes), are_real ? now : Figure::of(now.bytes), 0);
      const bool is_exact = is_tensor_pool(pool) && !change.is_whole;
      const Bytes noise = is_exact ? old.spread + before_.leeway_of(pool).in_flight
                                   : allowances_.of(change, before, change.epoch);
      if (size_of_change(change) > noise) changes.push_back(change);
    }
  }

  void compare_growth(std::vector<Comparison>& changes, const std::string& pool) const {
    // An interpreter's slope is no news while its levels stay.
    constexpr Bytes kPlainlyNoDrift = 2048;
    const Bytes noise = pool == kHeapPool && changes.empty()
                            ? kPlainlyNoDrift
                            : terms_.tolerances->of(pool, terms_.is_python).growth;
    std::vector<Growth> kinds = before_.growth;
    std::ranges::copy(after_.growth, std::back_inserter(kinds));
    keep_steepest(kinds);
    for (const Growth& kind : kinds) {
      const Comparison change{.pool = pool,
                              .process = after_.role,
                              .phase = kind.phase,
                              .measure = Measure::kGrowth,
                              .shape = kind.shape,
                              .baseline = before_.growth_like(kind).bytes_per_step,
                              .measured = after_.growth_like(kind).bytes_per_step};
      if (kind.pool == pool && size_of_change(change) > noise) changes.push_back(change);
    }
  }

  void compare_sites(const Comparison& at) {
    if (before_.sites.empty() || after_.sites.empty()) return;
    const auto is_there = [&](const SiteFigure& site) {
      return site.pool == at.site_pool() && site.phase == at.phase && site.measure == at.measure;
    };
    std::vector<SiteFigure> old;
    std::ranges::copy_if(before_.sites, std::back_inserter(old), is_there);
    std::vector<Site> sites;
    for (const SiteFigure& figure : after_.sites) {
      if (is_there(figure)) sites.push_back(site_of(figure));
    }
    for (const SiteFigure& gone : rank_by_growth(sites, old)) {
      sites.push_back(site_of(gone));
      sites.back().baseline = std::exchange(sites.back().bytes, 0);
    }
    const auto gain = [](const Site& site) { return site.bytes - site.baseline.value_or(0); };
    std::erase_if(
        sites, [&](const Site& site) { return std::abs(gain(site)) * 50 <= size_of_change(at); });
    std::ranges::stable_sort(sites, std::greater(), gain);
    if (!sites.empty()) all_.sites.push_back({.at = at, .sites = std::move(sites)});
  }

  Profile before_;
  const Profile& after_;
  const Terms& terms_;
  Difference& all_;
  Allowances allowances_{after_, before_, terms_};
};

}  // namespace

Difference difference_between(const Baseline& before, const Baseline& after,
                              const Tolerances& tolerances) {
  const Terms terms{.tolerances = &tolerances, .is_python = after.environment.contains("python")};
  Difference difference;
  if (before.has_whole_run() != after.has_whole_run()) {
    difference.structure.push_back(
        fmt::format("the figures of the whole run are {}", after.has_whole_run() ? "new" : "gone"));
  }
  const ByRole earlier(before.processes);
  const ByRole later(after.processes);
  for (const Profile& profile : after.processes) {
    const Profile* twin = earlier[profile.role];
    if (twin == nullptr) {
      difference.structure.push_back(fmt::format("process {} is new", profile.role));
    } else {
      ProfileDifference(*twin, profile, terms, difference).run();
    }
  }
  for (const Profile& profile : before.processes) {
    if (later[profile.role] != nullptr) continue;
    difference.structure.push_back(fmt::format("process {} is gone", profile.role));
  }
  const ByRole earlier_trees(before.trees);
  for (const Profile& tree : after.trees) {
    if (earlier_trees[tree.role] == nullptr || !difference.figures.empty()) continue;
    ProfileDifference(*earlier_trees[tree.role], tree, terms, difference).run();
  }
  return difference;
}

}  // namespace peakgate
