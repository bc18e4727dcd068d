#pragma once

#include <filesystem>

#include "analysis/measurement.h"

namespace peakgate {

/// The least of `installed` and the memory limits of this process's cgroup and those above it, in
/// version 1 or 2. `root` has /proc and the cgroups' mounts.
Bytes host_capacity(Bytes installed, const std::filesystem::path& root = "/");

}  // namespace peakgate
