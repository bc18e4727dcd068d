// Follows a process tree with ptrace, and answers the calls that its filter stops.
#pragma once

#include <sys/types.h>

#include "shield/overlay.h"

namespace peakgate::shield {

/// Makes this process the tracer of that one and of all that it starts, and ties their lives to its
/// own. False sets errno.
bool attach_to(pid_t process);

/// Returns when the last of them has ended.
void serve(Overlay& overlay);

}  // namespace peakgate::shield
