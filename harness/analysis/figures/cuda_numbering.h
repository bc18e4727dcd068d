// A baseline belongs to a GPU model, not to the slot that the GPU sits in.
#pragma once

#include <set>
#include <string>

#include "analysis/figures/profile.h"

namespace peakgate {

/// The profile with its CUDA devices, in order, numbered as those among `pools` are. Unchanged if
/// they are not equally many.
Profile with_cuda_numbered_as(const Profile& profile, const std::set<std::string>& pools);

/// The same, numbered from 0.
Profile with_cuda_numbered_from_zero(const Profile& profile);

}  // namespace peakgate
