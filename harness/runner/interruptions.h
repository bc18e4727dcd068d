// The signals that ask peakgate to end, whether a command is running or not.
#pragma once

#include <csignal>

namespace peakgate::interruptions {

/// Whether this is the last signal over again. One that is sent to a process group, or to all of a
/// job, reaches the worker both directly and through the keeper.
bool is_echo(const siginfo_t& signal);

/// Counts a signal that was waited for.
void note(const siginfo_t& signal);

/// Makes these signals count while they are not blocked, as during analysis. The first leaves a
/// moment to finish the result. After that, or at a second, the process ends with exit code 3.
void heed(const sigset_t& signals);
void stop_heeding(const sigset_t& signals);

int count();
int last_signal();
bool came_from_terminal();

}  // namespace peakgate::interruptions
