// What is known of the bytes in device memory. All of it is safe to call from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace peakgate::virtual_gpu {

using Address = std::uintptr_t;

namespace contents {

void copy_out(void* to, Address from, std::size_t bytes);
void copy(Address to, Address from, std::size_t bytes);
void fill(Address to, std::span<const std::byte> pattern, std::size_t bytes);

/// The range was freed, or written with values that nobody computed.
void forget(Address start, std::size_t bytes);

/// `peek` is copy_out for the stand-in's own use, and tells whether the values are true.
bool peek(void* to, Address from, std::size_t bytes);
void poke(Address to, const void* from, std::size_t bytes, bool is_true);

/// A kernel or a library's routine was asked to run, and did nothing.
void kernel_ran();

/// Between these, work is recorded into the graph with that number, and not done.
void begin_capture(std::uintptr_t graph);
void end_capture();
void replay(std::uintptr_t graph);

}  // namespace contents
}  // namespace peakgate::virtual_gpu
