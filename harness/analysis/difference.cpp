#include "analysis/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "analysis/by_role.h"
#include "analysis/cuda_numbering.h"
#include "analysis/site_growth.h"

namespace peakgate {
namespace {

Bytes size_of_change(const Comparison& change) {
  return std::abs(change.measured - change.baseline);
}

class ProfileDifference {
 public:
  ProfileDifference(const Profile& before, const Profile& after, const Tolerances& tolerances,
                    Difference& all)
      : before_(with_cuda_numbered_as(before, after.pools())),
        after_(after),
        tolerances_(tolerances),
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
    std::vector<Comparison> changes;
    for (std::size_t i = 0; i < std::min(before_.epochs.size(), after_.epochs.size()); ++i) {
      const std::size_t earlier = changes.size();
      for (const PhaseSummary& phase : after_.epochs[i].phases) {
        const PhaseSummary* twin = before_.epochs[i].find_phase(phase.name);
        if (twin != nullptr)
          compare(changes, {pool, after_.role, static_cast<int>(i), phase.name}, twin->pools,
                  phase.pools);
      }
      if (changes.size() > earlier) continue;
      compare(changes, {pool, after_.role, static_cast<int>(i), kUnmarkedPhase},
              before_.epochs[i].pools, after_.epochs[i].pools);
    }
    std::ranges::stable_sort(changes, {},
                             [](const Comparison& c) { return std::tie(c.phase, c.measure); });
    compare_growth(changes, pool);
    if (changes.empty()) return;
    compare_sites(std::ranges::max(changes, {}, size_of_change));
    std::ranges::move(changes, std::back_inserter(all_.figures));
  }

  void compare(std::vector<Comparison>& changes, Comparison change, const ByPool<Levels>& before,
               const ByPool<Levels>& after) const {
    const std::string pool = change.pool;
    if (!before.contains(pool) || !after.contains(pool)) return;
    for (const auto figure : {&Levels::peak, &Levels::end}) {
      change.measure = figure == &Levels::peak ? Measure::kPeak : Measure::kEnd;
      change.baseline = before.at(pool).*figure;
      change.measured = after.at(pool).*figure;
      const Bytes noise =
          is_tensor_pool(pool) ? before_.spread_of(pool) : allowances_.of(before, pool, figure);
      if (size_of_change(change) > noise) changes.push_back(change);
    }
  }

  void compare_growth(std::vector<Comparison>& changes, const std::string& pool) const {
    // An interpreter's slope is no news while its levels stay.
    constexpr Bytes kPlainlyNoDrift = 2048;
    const Bytes noise =
        pool == "heap" && changes.empty() ? kPlainlyNoDrift : tolerances_.of(pool).growth;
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
      return std::tie(site.pool, site.phase, site.measure) ==
             std::tie(at.pool, at.phase, at.measure);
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
  const Tolerances& tolerances_;
  Difference& all_;
  Allowances allowances_{before_, tolerances_};
};

}  // namespace

Difference difference_between(const std::vector<Profile>& before, const std::vector<Profile>& after,
                              const Tolerances& tolerances) {
  Difference difference;
  const ByRole earlier(before);
  const ByRole later(after);
  for (const Profile& profile : after) {
    const Profile* twin = earlier[profile.role];
    if (twin == nullptr) {
      difference.structure.push_back(fmt::format("process {} is new", profile.role));
    } else {
      ProfileDifference(*twin, profile, tolerances, difference).run();
    }
  }
  for (const Profile& profile : before) {
    if (later[profile.role] != nullptr) continue;
    difference.structure.push_back(fmt::format("process {} is gone", profile.role));
  }
  return difference;
}

}  // namespace peakgate
