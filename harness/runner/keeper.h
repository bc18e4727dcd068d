// Clears up after a peakgate that is killed, which cannot do that itself.
#pragma once

#include <chrono>

namespace peakgate {

/// Returns in a grandchild, the worker, which is to do all the work.
///
/// The calling process only passes signals on, and ends as the worker does. Between the two is the
/// keeper, in a session of its own so that a signal to the whole process group misses it. If either
/// of the others is killed, or the worker ends abruptly, the keeper kills all that the worker has
/// started, and removes its temporary folders and shared memory.
///
/// With `grace`, a worker whose caller was killed first gets SIGTERM, and that long to clear up.
void work_under_keeper(std::chrono::seconds grace = {});

}  // namespace peakgate
