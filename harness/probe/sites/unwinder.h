// Loads libunwind, and takes from it the habits that are unsafe inside another program's malloc.
#pragma once

#include <cstdint>

namespace peakgate::probe::unwinder {

/// Is told of the pages that libunwind takes, or gives back.
using Account = void(std::int64_t bytes);

/// Loads `library` out of the program's view. loaded_objects must have been started.
bool load(const char* library, Account* account);

/// unw_backtrace, once load() has succeeded. No thread may be in here at a fork.
int backtrace(void** returns, int capacity);

/// Other code may come to the addresses of a library that has gone, and its frames will differ.
void forget_frames();

}  // namespace peakgate::probe::unwinder
