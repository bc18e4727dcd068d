#include "analysis/gate/baseline.h"

#include <algorithm>
#include <cstdlib>

#include "analysis/gate/allowances.h"
#include "analysis/roles.h"

namespace peakgate {
namespace {

constexpr Bytes kMiB = 1 << 20;

/// Calls `visit(pools, other_pools)` for each epoch and phase that both have.
template <typename SomeEpochs, typename Visit>
void for_each_pair(SomeEpochs& epochs, const Epochs& others, Visit visit) {
  for (std::size_t i = 0; i < std::min(epochs.size(), others.size()); ++i) {
    visit(epochs[i].pools, others[i].pools);
    for (auto& phase : epochs[i].phases) {
      if (const PhaseSummary* twin = others[i].find_phase(phase.name))
        visit(phase.pools, twin->pools);
    }
  }
}

Bytes rounded_up(const std::string& pool, Bytes bytes) {
  const Bytes unit = pool_of(pool).rounding;
  return (bytes + unit - 1) / unit * unit;
}

void note_spread(Epochs& merged, const Epochs& run) {
  for_each_pair(merged, run, [](ByPool<Levels>& pools, const ByPool<Levels>& others) {
    for (const auto& [pool, levels] : others) {
      for (const Measure measure : kLevelMeasures) {
        Figure& figure = pools[pool][measure];
        const Bytes spread =
            bounded_spread(pool, figure.bytes, figure.bytes - levels[measure].bytes);
        figure.spread = std::max(figure.spread, spread);
      }
    }
  });
}

void round_up(ByPool<Levels>& pools) {
  for (auto& [pool, levels] : pools) {
    for (const Measure measure : kLevelMeasures) {
      const auto [bytes, real, spread] = levels[measure];
      levels[measure] = {rounded_up(pool, bytes), rounded_up(pool, real), rounded_up(pool, spread)};
    }
  }
}

void mark_optional_phases(Epochs& merged, const Epochs& run) {
  std::set<std::string> names;
  for (const EpochSummary& epoch : run) {
    for (const PhaseSummary& phase : epoch.phases) names.insert(phase.name);
  }
  for (EpochSummary& epoch : merged) {
    for (PhaseSummary& phase : epoch.phases) phase.is_optional |= !names.contains(phase.name);
  }
}

Profile merge_profiles(const std::vector<const Profile*>& runs) {
  Profile merged = *runs.front();
  for (const Profile* run : runs) merged.raise_to(*run);
  for (const Profile* run : runs) {
    note_spread(merged.epochs, run->epochs);
    note_spread(merged.whole, run->whole);
    mark_optional_phases(merged.epochs, run->epochs);
  }
  for_each_place(merged.epochs, round_up);
  for_each_place(merged.whole, round_up);
  for (auto& [pool, leeway] : merged.leeway) {
    for (const auto& [name, part] : kLeewayParts) leeway.*part = rounded_up(pool, leeway.*part);
  }
  return merged;
}

/// All but the figures. How far a worker gets before it is ended is chance.
Profile outline_of(const Profile& profile) {
  Profile outline{.epochs = profile.epochs, .whole = profile.whole, .order = profile.order};
  for (Epochs* epochs : {&outline.epochs, &outline.whole}) {
    for_each_place(*epochs, [](ByPool<Levels>& pools) {
      for (auto& [pool, levels] : pools) levels = {};
    });
    if (is_needed_role(profile.role)) continue;
    for (EpochSummary& epoch : *epochs) {
      epoch.steps = 0;
      for (PhaseSummary& phase : epoch.phases) phase.steps = 0;
    }
  }
  return outline;
}

/// A noisy pool may use half its tolerance, so that the old figures still pass with room to spare.
/// A tensor pool may use none. No spread or leeway stays that the new runs do not bear out.
bool differs_only_by_noise(const Profile& fresh, const Profile& old, const std::string& pool,
                           const Tolerance& tolerance) {
  const auto margin = [&](Bytes bytes) {
    return is_tensor_pool(pool) ? 0 : tolerance.allowance(bytes) / 2;
  };
  const Leeway leeway = fresh.leeway_of(pool);
  const Bytes chance =
      leeway.in_flight + leeway.garbage + (is_resident_pool(pool) ? kept_by_malloc(fresh) : 0);
  bool is_near = std::ranges::all_of(kLeewayParts, [&](const auto& named) {
    const auto [less, more] =
        std::minmax({leeway.*named.second, old.leeway_of(pool).*named.second});
    return more - less <= (less / 4) + margin(less);
  });
  const auto compare = [&](const ByPool<Levels>& pools, const ByPool<Levels>& old_pools) {
    if (!pools.contains(pool)) return;
    for (const Measure measure : kLevelMeasures) {
      const Figure& now = pools.at(pool)[measure];
      const Figure& before = old_pools.at(pool)[measure];
      const Bytes noise = now.spread + margin(before.bytes);
      is_near &= std::abs(now.bytes - before.bytes) <= noise + chance && before.spread <= noise;
    }
  };
  for_each_pair(fresh.epochs, old.epochs, compare);
  for_each_pair(fresh.whole, old.whole, compare);
  const auto is_matched_in = [&](const Profile& profile, const Profile& other) {
    return std::ranges::all_of(profile.growth, [&](const Growth& growth) {
      return growth.pool != pool ||
             std::abs(growth.bytes_per_step - other.growth_like(growth).bytes_per_step) <=
                 tolerance.growth / 2;
    });
  };
  return is_near && is_matched_in(fresh, old) && is_matched_in(old, fresh);
}

void copy_pool(Profile& fresh, const Profile& old, const std::string& pool) {
  const auto copy = [&](ByPool<Levels>& pools, const ByPool<Levels>& old_pools) {
    if (pools.contains(pool)) pools[pool] = old_pools.at(pool);
  };
  for_each_pair(fresh.epochs, old.epochs, copy);
  for_each_pair(fresh.whole, old.whole, copy);
  // The order of a step's tensors can be chance, where they are made on several threads.
  if (fresh.peaks.contains(pool) && old.peaks.contains(pool) &&
      fresh.peaks[pool].kinds == old.peaks.at(pool).kinds &&
      fresh.peaks[pool].modules == old.peaks.at(pool).modules)
    fresh.peaks[pool].levels = old.peaks.at(pool).levels;
  if (fresh.leeway.contains(pool)) fresh.leeway[pool] = old.leeway_of(pool);
  const auto is_in_pool = [&](const Growth& growth) { return growth.pool == pool; };
  std::erase_if(fresh.growth, is_in_pool);
  std::ranges::copy_if(old.growth, std::back_inserter(fresh.growth), is_in_pool);
  keep_steepest(fresh.growth);

  // Exact sites are taken anew, so that an edited line is known by its new text.
  const auto has_pool = [&](const SiteFigure& site) {
    return site.pool == pool || (pool == kHeapPool && site.pool == kWholeHeap);
  };
  const auto is_sampled = [&](const SiteFigure& site) {
    return has_pool(site) && site.is_estimate;
  };
  if (old.sites.empty() || (pool != kHeapPool && std::ranges::none_of(old.sites, is_sampled)))
    return;
  std::erase_if(fresh.sites, has_pool);
  std::ranges::copy_if(old.sites, std::back_inserter(fresh.sites), has_pool);
  std::ranges::sort(fresh.sites, {}, &SiteFigure::key);
}

void keep_old_figures(Profile& fresh, const Profile& old, const Tolerances& tolerances,
                      bool is_python) {
  if (outline_of(fresh) != outline_of(old)) return;
  Profile kept = fresh;
  kept.epochs = old.epochs;  // For their steps.
  kept.whole = old.whole;
  const auto take = [](ByPool<Levels>& pools, const ByPool<Levels>& new_pools) {
    pools = new_pools;
  };
  for_each_pair(kept.epochs, fresh.epochs, take);
  for_each_pair(kept.whole, fresh.whole, take);
  for (const std::string& pool : fresh.pools()) {
    // A total turns on which moments of its processes happen to meet.
    const Tolerance tolerance =
        role_kind(fresh.role) == kTreeRole ? kWholeRunTolerance : tolerances.of(pool, is_python);
    if (differs_only_by_noise(fresh, old, pool, tolerance)) copy_pool(kept, old, pool);
  }
  const auto is_near = [](Bytes a, Bytes b) { return std::abs(a - b) <= 8 * kMiB; };
  if (std::ranges::equal(fresh.mapped, old.mapped, is_near)) kept.mapped = old.mapped;
  fresh = std::move(kept);
}

}  // namespace

Bytes bounded_spread(const std::string& pool, Bytes figure, Bytes disagreement) {
  return std::min(disagreement, std::max(figure / 4, pool_of(pool).tolerance.allowance(figure)));
}

std::vector<Profile> merge_runs(const std::vector<std::vector<Profile>>& runs) {
  std::vector<std::string> roles;
  std::map<std::string, std::vector<const Profile*>> twins;
  for (const std::vector<Profile>& run : runs) {
    for (const Profile& profile : run) {
      if (twins[profile.role].empty()) roles.push_back(profile.role);
      twins[profile.role].push_back(&profile);
    }
  }
  std::vector<Profile> merged;
  for (const std::string& role : roles) {
    // A process that trains in only some of the runs could not be asked of every later one.
    if (twins[role].size() == runs.size() || !is_needed_role(role))
      merged.push_back(merge_profiles(twins[role]));
  }
  return merged;
}

void keep_old_where_only_noise_differs(Baseline& fresh, const Baseline& old,
                                       const Tolerances& tolerances) {
  if (fresh.environment != old.environment || fresh.packages != old.packages) return;
  for (const auto profiles : {&Baseline::processes, &Baseline::trees}) {
    const ByRole old_profiles(old.*profiles);
    for (Profile& profile : fresh.*profiles) {
      if (const Profile* before = old_profiles[profile.role]) {
        keep_old_figures(profile, *before, tolerances, fresh.environment.contains("python"));
      }
    }
  }
}

}  // namespace peakgate
