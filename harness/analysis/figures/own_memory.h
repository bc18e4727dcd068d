// Parts a trace into the program's own memory, and what its imports took.
#pragma once

#include "analysis/measurement.h"

namespace peakgate {

/// Levels and sites are the program's own. Each reading still says what was taken off it.
Trace without_imports(Trace trace);

/// The heap of the imports alone.
Trace imports_alone(const Trace& trace);

/// The rest of `rss` is the libraries' files, whose pages come and go with the kernel's cache.
inline bool has_imports_figure(const std::string& pool) {
  return pool == kHeapPool || pool == kPrivatePool;
}

/// What a reading has of imports that this process made, and did not get by a fork.
Bytes own_imports(const Trace& trace, const std::string& pool, const Reading& reading);

}  // namespace peakgate
