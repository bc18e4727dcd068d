#pragma once

#include <filesystem>

#include "analysis/measurement.h"

namespace peakgate {

/// The least of `installed` and the memory limits of this process's cgroup and those above it, in
/// version 1 or 2. `root` has /proc and the cgroups' mounts.
Bytes host_capacity(Bytes installed, const std::filesystem::path& root = "/");

/// What is free in /dev/shm; 0 if there is none.
std::int64_t shared_memory_capacity();

}  // namespace peakgate
