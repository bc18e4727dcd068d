#include "analysis/figures/profile.h"

#include <algorithm>
#include <utility>

namespace peakgate {
namespace {

void raise(ByPool<Levels>& pools, const ByPool<Levels>& others) {
  for (const auto& [pool, levels] : others) {
    for (const Measure measure : kLevelMeasures) pools[pool][measure].raise_to(levels[measure]);
  }
}

void raise(Epochs& epochs, const Epochs& others) {
  epochs.resize(std::max(epochs.size(), others.size()));
  for (std::size_t i = 0; i < others.size(); ++i) {
    epochs[i].steps = std::max(epochs[i].steps, others[i].steps);
    raise(epochs[i].pools, others[i].pools);
    for (const PhaseSummary& other : others[i].phases) {
      PhaseSummary& phase = epochs[i].phase(other.name);
      phase.steps = std::max(phase.steps, other.steps);
      raise(phase.pools, other.pools);
    }
  }
}

/// In numerical order.
std::vector<std::string> cuda_devices(const std::set<std::string>& pools) {
  std::vector<std::string> devices;
  std::ranges::copy_if(pools, std::back_inserter(devices),
                       [](const std::string& pool) { return pool_family(pool) == kCudaFamily; });
  std::ranges::stable_sort(devices, {}, &std::string::size);
  return devices;
}

}  // namespace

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
  for_each_place(epochs.empty() ? whole : epochs, [&](const ByPool<Levels>& pools) {
    for (const auto& [pool, levels] : pools) names.insert(pool);
  });
  return names;
}

Leeway Profile::leeway_of(const std::string& pool) const {
  const auto found = leeway.find(pool);
  return found == leeway.end() ? Leeway{} : found->second;
}

Growth Profile::growth_like(const Growth& other) const {
  Growth steepest;
  const auto place_of = [](const Growth& one) { return std::tie(one.pool, one.phase); };
  for (const Growth& own : std::ranges::equal_range(growth, place_of(other), {}, place_of)) {
    const bool covers = own.shape == other.shape || own.shape == Shape::kLeak;
    if (covers && own.bytes_per_step > steepest.bytes_per_step) steepest = own;
  }
  return steepest;
}

void Profile::raise_to(const Profile& other) {
  raise(epochs, other.epochs);
  raise(whole, other.whole);
  growth.insert(growth.end(), other.growth.begin(), other.growth.end());
  keep_steepest(growth);
  for (const auto& [pool, parts] : other.leeway) {
    for (const auto& [name, part] : kLeewayParts)
      leeway[pool].*part = std::max(leeway[pool].*part, parts.*part);
  }
  for (const auto& [pool, peak] : other.peaks) {
    if (!peaks.contains(pool) || peak.kinds.total() > peaks[pool].kinds.total()) peaks[pool] = peak;
  }
  if (order != other.order) order = kAnyOrder;
  std::ranges::transform(mapped, other.mapped, mapped.begin(), std::ranges::max);
}

Profile with_cuda_numbered_as(const Profile& profile, const std::set<std::string>& pools) {
  const std::vector<std::string> from = cuda_devices(profile.pools());
  const std::vector<std::string> to = cuda_devices(pools);
  if (from == to || from.size() != to.size()) return profile;

  const auto renamed = [&](const std::string& pool) {
    const std::string device = pool.substr(0, pool.find('/'));
    const auto found = std::ranges::find(from, device);
    return found == from.end() ? pool : to[found - from.begin()] + pool.substr(device.size());
  };
  const auto rename_keys = [&](auto& by_pool) {
    for (const auto& [pool, value] : std::exchange(by_pool, {})) by_pool[renamed(pool)] = value;
  };
  Profile result = profile;
  rename_keys(result.leeway);
  rename_keys(result.peaks);
  for (Growth& growth : result.growth) growth.pool = renamed(growth.pool);
  keep_steepest(result.growth);
  for (SiteFigure& site : result.sites) site.pool = renamed(site.pool);
  for_each_place(result.epochs, rename_keys);
  for_each_place(result.whole, rename_keys);
  return result;
}

Profile with_cuda_numbered_from_zero(const Profile& profile) {
  const std::size_t count = cuda_devices(profile.pools()).size();
  std::set<std::string> pools;
  while (pools.size() < count) pools.insert(cuda_pool(pools.size()));
  return with_cuda_numbered_as(profile, pools);
}

}  // namespace peakgate
