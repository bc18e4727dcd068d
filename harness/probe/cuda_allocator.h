// Finds out whether LibTorch's CUDA allocator gives out memory that it does not report, as
// cudaMallocAsync, a pluggable allocator, and the caching one with its cache off all do.
#pragma once

namespace peakgate::probe::cuda_allocator {

/// Looks for the allocator, and watches it. Call it outside any Session: it takes the loader's
/// lock.
void find();

/// Watches the allocator that is in use now, in case the program has changed it since find().
void follow();

/// This thread's allocator has reported a new block.
void note_report();

}  // namespace peakgate::probe::cuda_allocator
