// The processes below this one, and what /proc says of each. peakgate adopts orphans, so a
// daemonised child is still among them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// A file of /proc/PID. Empty for a process that has ended.
std::string proc_text(pid_t pid, const char* name);

struct ProcessStatus {
  std::string name;        // Its first 15 bytes.
  bool has_ended = false;  // It waits to be reaped.
  pid_t parent = 0;
  std::int64_t cpu_ticks = 0;
};

ProcessStatus status_of(pid_t pid);

/// Whether it has a handler for the signal.
bool catches(pid_t pid, int signal);

/// Cheap, but counts a shared page in every process that maps it. 0 for a process that has ended.
Bytes resident_bytes(pid_t pid);

struct Residency {
  Bytes resident = 0;
  Bytes others_share = 0;  // Of that, when each shared page is divided among its users.
};

/// Takes milliseconds.
Residency walk_pages(pid_t pid);

/// Makes this process the parent of any descendant whose own parent ends.
void adopt_orphans();

/// Leaves out of the descendants a child that is peakgate's own, and ends by itself after the
/// others. 0 is for none.
void overlook(pid_t helper);

/// Each comes after its parent.
std::vector<pid_t> descendants();

/// Whether it waits for the processes that it serves to end, and then unlinks their shared memory.
bool clears_up_after_others(pid_t pid);

/// Reaps every child that has ended, and returns the wait status of `pid` if it is one of them.
std::optional<int> reap(pid_t pid);

/// Reaps those that have ended.
bool has_children();

/// Kills and reaps every descendant, and returns how many. Those that remove the others' shared
/// memory are first given time for that.
int kill_descendants();

}  // namespace peakgate
