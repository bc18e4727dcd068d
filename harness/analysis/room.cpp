#include "analysis/room.h"

#include <algorithm>

namespace peakgate {

Bytes highest_of(const Profile& profile, const std::string& pool) {
  Bytes highest = 0;
  for (const Epochs* epochs : {&profile.epochs, &profile.whole}) {
    for_each_place(*epochs, [&](const ByPool<Levels>& pools) {
      if (pools.contains(pool)) highest = std::max(highest, pools.at(pool).peak.real);
    });
  }
  return highest;
}

std::vector<Room> rooms_of(const Profile& profile) {
  std::vector<Room> rooms;
  for (const std::string& pool : profile.pools()) {
    if (!is_device_pool(pool) || !is_tensor_pool(pool)) continue;
    const Bytes tensors = highest_of(profile, pool);
    const Bytes other = highest_of(profile, other_pool(pool));
    rooms.push_back({.pool = pool,
                     .needed = tensors + other,
                     .taken = std::max(tensors, highest_of(profile, reserved_pool(pool))) + other});
  }
  return rooms;
}

}  // namespace peakgate
