// The folder of one run's records, while its processes run and after.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <vector>

#include "analysis/measurement.h"
#include "record/header.h"

namespace peakgate {

struct HeaderFile {
  pid_t pid = 0;
  std::int64_t started_ns = 0;
  std::filesystem::path path;
};

/// In the order in which their processes started.
std::vector<HeaderFile> header_files_in(const std::filesystem::path& folder);

/// The resident bytes of each process of `pids` that are in none of its host pools.
std::map<pid_t, Bytes> foreign_resident_bytes(const std::filesystem::path& folder,
                                              const std::vector<pid_t>& pids);

/// Removes what a process that has ended made in shared memory, and had no chance to unlink.
void remove_shared_files(const record::Header& header);

}  // namespace peakgate
