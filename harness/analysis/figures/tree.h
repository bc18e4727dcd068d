// The total of all the processes on one node.
#pragma once

#include <vector>

#include "analysis/figures/profile.h"

namespace peakgate {

/// Its peaks in set-up, in training and in teardown, and that of the imports. Each is a sum of the
/// peaks of intervals that overlap in time, and so an upper bound. Needs one process.
Profile tree_of(const Measurement& measurement);

/// Sets apart what the workers that the baseline lacks need for their batches, and to be there at
/// all. What they keep in their heaps still counts.
Profile without_extra_workers(Profile tree, const std::vector<Profile>& members,
                              const std::vector<Profile>& baseline);

/// A tree has the leeway of all its members.
Profile with_leeway_of(const std::vector<Profile>& members, Profile tree);

}  // namespace peakgate
