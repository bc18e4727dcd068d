#pragma once

namespace peakgate::probe::python {

/// Counts Python's objects in `heap`. Small ones live in arenas that the malloc hooks do not see.
/// The interpreter keeps its own allocator. Call it once, with the GIL.
void count_objects();

/// The heap is not judged once the program's work is over, and the interpreter then frees all.
void stop_counting_objects();

}  // namespace peakgate::probe::python
