#include "analysis/baseline.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <tuple>

#include "analysis/by_role.h"

namespace peakgate {
namespace {

/// Calls `visit(pools, other_pools)` for each epoch and phase that both profiles have.
template <typename ProfileT, typename Visit>
void for_each_pair(ProfileT& profile, const Profile& other, Visit visit) {
  for (std::size_t i = 0; i < std::min(profile.epochs.size(), other.epochs.size()); ++i) {
    visit(profile.epochs[i].pools, other.epochs[i].pools);
    for (auto& phase : profile.epochs[i].phases) {
      if (const PhaseSummary* twin = other.epochs[i].find_phase(phase.name)) {
        visit(phase.pools, twin->pools);
      }
    }
  }
}

void keep_what_both_have(Profile& profile, const Profile& other) {
  profile.epochs.resize(std::min(profile.epochs.size(), other.epochs.size()));
  for (std::size_t i = 0; i < profile.epochs.size(); ++i) {
    EpochSummary& epoch = profile.epochs[i];
    const EpochSummary& twin = other.epochs[i];
    epoch.steps = std::min(epoch.steps, twin.steps);
    std::erase_if(epoch.phases, [&](const auto& phase) { return !twin.find_phase(phase.name); });
    for (PhaseSummary& phase : epoch.phases) {
      phase.steps = std::min(phase.steps, twin.find_phase(phase.name)->steps);
    }
  }
  for_each_pair(profile, other, [](ByPool<Levels>& pools, const ByPool<Levels>& others) {
    std::erase_if(pools, [&](const auto& entry) { return !others.contains(entry.first); });
  });
}

void raise_to(Profile& profile, const Profile& other) {
  for_each_pair(profile, other, [](ByPool<Levels>& pools, const ByPool<Levels>& others) {
    for (auto& [pool, levels] : pools) {
      levels.peak = std::max(levels.peak, others.at(pool).peak);
      levels.end = std::max(levels.end, others.at(pool).end);
    }
  });
  profile.growth.insert(profile.growth.end(), other.growth.begin(), other.growth.end());
  keep_steepest(profile.growth);
}

Bytes distance(const Levels& a, const Levels& b) {
  return std::max(std::abs(a.peak - b.peak), std::abs(a.end - b.end));
}

Bytes rounded_up(const std::string& pool, Bytes bytes) {
  if (!is_judged_above_start(pool)) return bytes;
  const Bytes unit = pool == "heap" ? 4096 : 1 << 20;
  return (bytes + unit - 1) / unit * unit;
}

Profile merge_profiles(const std::vector<const Profile*>& runs) {
  Profile merged = *runs.front();
  for (const Profile* run : runs) keep_what_both_have(merged, *run);
  for (const Profile* run : runs) raise_to(merged, *run);
  for (const Profile* run : runs) {
    for_each_pair(merged, *run, [&](const ByPool<Levels>& pools, const ByPool<Levels>& others) {
      for (const auto& [pool, levels] : pools) {
        merged.spread[pool] = rounded_up(pool, std::max({merged.spread[pool], run->spread_of(pool),
                                                         distance(levels, others.at(pool))}));
      }
    });
  }
  for_each_pair(merged, merged, [](ByPool<Levels>& pools, const ByPool<Levels>& /*same*/) {
    for (auto& [pool, levels] : pools) {
      levels = {.peak = rounded_up(pool, levels.peak), .end = rounded_up(pool, levels.end)};
    }
  });
  return merged;
}

bool have_same_structure(const Profile& a, const Profile& b) {
  Profile common_a = a;
  Profile common_b = b;
  keep_what_both_have(common_a, b);
  keep_what_both_have(common_b, a);
  return common_a == a && common_b == b;
}

/// A noisy pool may use half its tolerance, so that the old figures still pass with room to spare.
/// A tensor pool may use none.
bool differs_only_by_noise(const Profile& fresh, const Profile& old, const std::string& pool,
                           const Tolerances& tolerances) {
  const Allowances allowances(old, tolerances);
  bool is_near = true;
  for_each_pair(fresh, old, [&](const ByPool<Levels>& pools, const ByPool<Levels>& old_pools) {
    if (!pools.contains(pool)) return;
    for (const auto measure : {&Levels::peak, &Levels::end}) {
      const Bytes before = old_pools.at(pool).*measure;
      const Bytes margin = tolerances.of(pool).allowance(before) / (is_tensor_pool(pool) ? 1 : 2);
      const Bytes noise = allowances.of(old_pools, pool, measure) - margin;
      is_near &= std::abs(pools.at(pool).*measure - before) <= noise;
    }
  });
  const auto is_matched_in = [&](const Profile& profile, const Profile& other) {
    return std::ranges::all_of(profile.growth, [&](const Growth& growth) {
      const Growth twin = other.growth_like(growth);
      const Bytes change = std::abs(growth.bytes_per_step - twin.bytes_per_step);
      return growth.pool != pool || change <= tolerances.of(pool).growth / 2;
    });
  };
  return is_near && is_matched_in(fresh, old) && is_matched_in(old, fresh);
}

void copy_pool(Profile& fresh, const Profile& old, const std::string& pool) {
  for_each_pair(fresh, old, [&](ByPool<Levels>& pools, const ByPool<Levels>& old_pools) {
    if (pools.contains(pool)) pools[pool] = old_pools.at(pool);
  });
  fresh.spread[pool] = old.spread_of(pool);
  const auto is_in_pool = [&](const Growth& growth) { return growth.pool == pool; };
  std::erase_if(fresh.growth, is_in_pool);
  std::ranges::copy_if(old.growth, std::back_inserter(fresh.growth), is_in_pool);
  keep_steepest(fresh.growth);

  // Exact sites are taken anew, so that an edited line is known by its new text.
  const auto has_pool = [&](const SiteFigure& site) { return site.pool == pool; };
  const auto is_sampled = [&](const SiteFigure& site) {
    return has_pool(site) && site.is_estimate;
  };
  if (old.sites.empty() || (pool != "heap" && std::ranges::none_of(old.sites, is_sampled))) return;
  std::erase_if(fresh.sites, has_pool);
  std::ranges::copy_if(old.sites, std::back_inserter(fresh.sites), has_pool);
  std::ranges::sort(fresh.sites, {}, &SiteFigure::key);
}

Bytes from_malloc(const ByPool<Levels>& pools, Bytes Levels::* figure) {
  const auto in = [&](const char* pool) {
    return pools.contains(pool) ? pools.at(pool).*figure : 0;
  };
  return in("cpu") + in("heap");
}

}  // namespace

Allowances::Allowances(const Profile& baseline, const Tolerances& tolerances)
    : baseline_(baseline), tolerances_(tolerances) {
  // Whether freed memory goes back to the kernel turns on the heap's layout, which any change of
  // build or input can flip, at the starting level as much as later. The live bytes behind it are
  // gated exactly in their own pools.
  Bytes most = 0;
  Bytes least = std::numeric_limits<Bytes>::max();
  for (const EpochSummary& epoch : baseline.epochs) {
    most = std::max(most, from_malloc(epoch.pools, &Levels::peak));
    least = std::min(least, from_malloc(epoch.pools, &Levels::end));
    for (const PhaseSummary& phase : epoch.phases) {
      if (phase.name != kSetupPhase)
        least = std::min(least, from_malloc(phase.pools, &Levels::end));
    }
  }
  kept_by_malloc_ = std::max<Bytes>(0, most - least);
}

Bytes Allowances::of(const ByPool<Levels>& pools, const std::string& pool,
                     Bytes Levels::* figure) const {
  const bool is_resident = pool == "rss" || pool == "private";
  return tolerances_.of(pool).allowance(pools.at(pool).*figure) + baseline_.spread_of(pool) +
         (is_resident ? kept_by_malloc_ : 0);
}

void keep_steepest(std::vector<Growth>& growth) {
  std::ranges::sort(growth, {}, [](const Growth& entry) {
    return std::tuple(entry.pool, entry.phase, entry.shape, -entry.bytes_per_step);
  });
  const auto repeated = std::ranges::unique(growth, {}, [](const Growth& entry) {
    return std::tie(entry.pool, entry.phase, entry.shape);
  });
  growth.erase(repeated.begin(), repeated.end());
}

std::set<std::string> Profile::pools() const {
  std::set<std::string> names;
  for_each_pair(*this, *this, [&](const ByPool<Levels>& pools, const ByPool<Levels>& /*same*/) {
    for (const auto& [pool, levels] : pools) names.insert(pool);
  });
  return names;
}

Bytes Profile::spread_of(const std::string& pool) const {
  const auto found = spread.find(pool);
  return found == spread.end() ? 0 : found->second;
}

Growth Profile::growth_like(const Growth& other) const {
  Growth steepest;
  for (const Growth& own : growth) {
    const bool covers = own.pool == other.pool && own.phase == other.phase &&
                        (own.shape == other.shape || own.shape == Shape::kLeak);
    if (covers && own.bytes_per_step > steepest.bytes_per_step) steepest = own;
  }
  return steepest;
}

std::vector<Profile> merge_runs(const std::vector<std::vector<Profile>>& runs) {
  const std::vector<ByRole<const Profile>> indexes(runs.begin(), runs.end());
  std::vector<Profile> merged;
  for (const Profile& first : runs.front()) {
    std::vector<const Profile*> twins;
    for (const auto& run : indexes) {
      if (const Profile* twin = run[first.role]) twins.push_back(twin);
    }
    if (twins.size() == runs.size()) merged.push_back(merge_profiles(twins));
  }
  return merged;
}

void keep_old_where_only_noise_differs(Baseline& fresh, const Baseline& old,
                                       const Tolerances& tolerances) {
  const ByRole old_profiles(old.processes);
  for (Profile& profile : fresh.processes) {
    const Profile* before = old_profiles[profile.role];
    if (before == nullptr || !have_same_structure(profile, *before)) continue;
    for (const std::string& pool : profile.pools()) {
      if (differs_only_by_noise(profile, *before, pool, tolerances)) {
        copy_pool(profile, *before, pool);
      }
    }
  }
}

}  // namespace peakgate
