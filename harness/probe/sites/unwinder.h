// Loads libunwind, and takes from it the habits that are unsafe inside another program's malloc.
#pragma once

#include "probe/sites/unwinder_caches.h"

namespace peakgate::probe::unwinder {

/// Loads `library` out of the program's view. loaded_objects must have been started.
bool load(const char* library, unwinder_caches::Account* account);

/// unw_backtrace, once load() has succeeded. No thread may be in here at a fork.
int backtrace(void** returns, int capacity);

}  // namespace peakgate::probe::unwinder
