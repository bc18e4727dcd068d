// Loads libunwind, and takes from it the habits that are unsafe inside another program's malloc.
#pragma once

namespace peakgate::probe::unwinder {

/// Loads `library` out of the program's view. loaded_objects must have been started.
bool load(const char* library);

/// unw_backtrace, once load() has succeeded. No thread may be in here at a fork.
int backtrace(void** returns, int capacity);

}  // namespace peakgate::probe::unwinder
