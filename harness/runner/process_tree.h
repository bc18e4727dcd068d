// The processes below this one. peakgate adopts orphans, so a daemonised child is still among them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// Makes this process the parent of any descendant whose own parent ends.
void adopt_orphans();

std::vector<pid_t> descendants();

/// A file of /proc/PID. Empty for a process that has ended.
std::string proc_text(pid_t pid, const char* name);

struct ProcessStatus {
  std::string name;  // Its first 15 bytes.
  pid_t parent = 0;
  std::int64_t cpu_ticks = 0;
};

ProcessStatus status_of(pid_t pid);

/// Cheap, but counts a shared page in every process that maps it. 0 for a process that has ended.
Bytes resident_bytes(pid_t pid);

struct Residency {
  Bytes resident = 0;
  Bytes others_share = 0;  // Of that, when each shared page is divided among its users.
};

/// Takes milliseconds.
Residency walk_pages(pid_t pid);

/// Kills and reaps every descendant, and returns how many. Those that remove the others' shared
/// memory are first given time for that.
int kill_descendants();

}  // namespace peakgate
