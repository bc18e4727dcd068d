// Counts Python's objects in `heap`, and what its collector frees of them.
#pragma once

#include <cstdint>

namespace peakgate::probe::python {

/// Small objects live in arenas that the malloc hooks do not see. The interpreter keeps its own
/// allocator. Call it once, with the GIL.
void count_objects();

/// The heap is not judged once the program's work is over, and the interpreter then frees all.
void stop_counting_objects();

/// For gc.callbacks. Its moment may also be "stop at step".
void note_collection(const char* moment, const void* details);

/// The heap's level, less what was imported.
std::int64_t own_heap();

}  // namespace peakgate::probe::python
