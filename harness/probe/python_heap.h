#pragma once

namespace peakgate::probe::python {

/// Counts Python's objects in `heap`. Small ones live in arenas that the malloc hooks do not see.
/// The interpreter keeps its own allocator. Call it once, with the GIL.
void count_objects();

}  // namespace peakgate::probe::python
