// Stands in front of LibTorch's allocators of CUDA tensors and of pinned ones.
//
// The caching allocator reports each block. The others do not: cudaMallocAsync, a pluggable one,
// the caching one with its cache off, and that of pinned memory. Their blocks are counted here.
#pragma once

namespace peakgate::probe::allocators {

/// Looks for both. Call it outside any Session: it takes the loader's lock.
void find();

/// Follows the CUDA allocator that is in use now, in case the program has changed it since find().
void follow();

/// This thread's allocator has reported a new block.
void note_report();

/// Whether the latest CUDA tensor came with no report.
bool is_silent();

/// Whether this thread is inside either's allocate().
bool is_allocating();

/// The allocator may be about to throw, which passes the probe's frames by.
void note_refusal();

}  // namespace peakgate::probe::allocators
