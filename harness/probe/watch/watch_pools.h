// Which pools a watch can be asked for, and which of them this process really shows to the probe.
#pragma once

#include <array>
#include <optional>

#include "probe/watch/watch.h"

namespace peakgate::probe::watch_pools {

using Problem = std::array<char, 320>;

std::optional<record::Slot> slot_named(const char* name);

/// The one pool, or none and the `problem`.
Slots named(const char* name, Problem& problem);

/// `groups` is of the bits of detail::Pools.
Slots in_groups(int groups);

/// Those of `slots` whose blocks reach the ledger. A device's do once it has reported one.
Slots measured(Slots slots);

/// Why a watch of `slots` cannot be trusted, with the remedy. Empty if it can.
const char* blind_spot_of(Slots slots);

}  // namespace peakgate::probe::watch_pools
