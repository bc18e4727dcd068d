// What the calling thread's stack tells of work that the Python layer does not see.
#pragma once

#include <span>

#include "virtual_gpu/contents.h"

namespace peakgate::virtual_gpu::contents {

/// The words of the nearest frames. A launch has its kernel's arguments among them.
std::span<const Address> nearest_stack();

/// The host has just read made-up bytes. Tells the runner, once for each place, unless the stack
/// shows a floating-point `item` or the copy of a tensor, which are how programs log.
void report_native_read();

}  // namespace peakgate::virtual_gpu::contents
