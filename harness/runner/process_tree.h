// The processes below this one. peakgate adopts orphans, so a daemonised child is still among them.
#pragma once

#include <sys/types.h>

#include <vector>

namespace peakgate {

/// Makes this process the parent of any descendant whose own parent ends.
void adopt_orphans();

std::vector<pid_t> descendants();

/// Kills and reaps every descendant, and returns how many. Those that remove the others' shared
/// memory are first given time for that.
int kill_descendants();

}  // namespace peakgate
