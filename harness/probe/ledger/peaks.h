// Each counted pool's exact peak, with no counter that all threads write.
//
// A pool has a height: its highest level since the last restart. The height is shared out among the
// lanes as limits, so while each lane stays within its own there can be no new peak. A lane that
// goes past its limit must settle before its call returns: it takes room from the others, and
// raises the height if they have none.
//
// A lane that has long been still is put to sleep, and must settle after any change. So one that
// works alone knows the whole level, and raises the height with no further lock.
#pragma once

#include <cstdint>

#include "probe/ledger/lanes.h"
#include "record/layout.h"

namespace peakgate::probe::peaks {

inline constexpr std::int64_t kAsleep = INT64_MIN;  // As a limit.

inline bool is_past_limit(const Lane& lane, record::Slot slot) {
  return lane.bytes(slot) > lane.limits[slot];
}

/// Needs the lane's lock, which it may let go of meanwhile.
void settle(Lane& lane, record::Slot slot);

// These need a Pause.

/// Brings the height down to the level.
void restart(record::Slot slot);

/// Whether several lanes are at work in the pool, so that a restart would be costly.
bool is_shared(record::Slot slot);

void forget_all();

}  // namespace peakgate::probe::peaks
