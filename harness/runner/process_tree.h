// The processes below this one. peakgate adopts orphans, so a daemonised child is still among them.
#pragma once

#include <sys/types.h>

#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// Makes this process the parent of any descendant whose own parent ends.
void adopt_orphans();

std::vector<pid_t> descendants();

/// Cheap, but counts a shared page in every process that maps it. 0 for a process that has ended.
Bytes resident_bytes(pid_t pid);

struct Residency {
  Bytes resident = 0;
  Bytes others_share = 0;  // Of that, when each shared page is divided among its users.
};

/// Takes milliseconds.
Residency walk_pages(pid_t pid);

/// Kills and reaps every descendant. Returns how many were still running.
int kill_descendants();

}  // namespace peakgate
