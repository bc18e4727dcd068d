// The processes below this one. peakgate adopts orphans, so a daemonised child is still among them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace peakgate {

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

/// Kills and reaps every descendant, and returns how many. Those that remove the others' shared
/// memory are first given time for that.
int kill_descendants();

}  // namespace peakgate
