#include "analysis/figures/cuda_numbering.h"

#include <algorithm>
#include <utility>

namespace peakgate {
namespace {

/// In numerical order.
std::vector<std::string> cuda_devices(const std::set<std::string>& pools) {
  std::vector<std::string> devices;
  std::ranges::copy_if(pools, std::back_inserter(devices),
                       [](const std::string& pool) { return pool_family(pool) == kCudaFamily; });
  std::ranges::stable_sort(devices, {}, &std::string::size);
  return devices;
}

}  // namespace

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
