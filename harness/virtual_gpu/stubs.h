// The kinds of calls in calls.txt. The build writes a line with one of these for each name in
// names.txt. They are weak, so that a call that is written out takes its name's place.
#pragma once

#include <array>
#include <cstdarg>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/contents.h"

namespace peakgate::virtual_gpu {

using Arguments = std::array<void*, 20>;

/// Stores a size through the argument at `position`. A `width` of 16 is two sizes of 8 bytes,
/// through that argument and the next.
int answer_workspace(std::string_view library, const Arguments& arguments, int position, int width);

/// The first `count` arguments of a call whose others are integers and pointers.
Arguments collect(int count, Handle first, std::va_list others);

}  // namespace peakgate::virtual_gpu

#define PEAKGATE_STUB extern "C" __attribute__((visibility("default"), weak)) int

#define PEAKGATE_REFUSED(name) \
  PEAKGATE_STUB name() { refuse(#name); }

#define PEAKGATE_NOTHING(name) \
  PEAKGATE_STUB name() { return kSuccess; }

#define PEAKGATE_UNSUPPORTED(name, status) \
  PEAKGATE_STUB name() { return status; }

#define PEAKGATE_HANDLE(name) \
  PEAKGATE_STUB name(Handle* made) { return answer(made, new_handle()); }

#define PEAKGATE_KERNEL(name) \
  PEAKGATE_STUB name() {      \
    contents::kernel_ran();   \
    return kSuccess;          \
  }

#define PEAKGATE_READING(name, count, result)                  \
  PEAKGATE_STUB name(Handle first, ...) {                      \
    std::va_list others;                                       \
    va_start(others, first);                                   \
    const Arguments arguments = collect(count, first, others); \
    va_end(others);                                            \
    return result;                                             \
  }

#define PEAKGATE_WORKSPACE(name, library, position, width) \
  PEAKGATE_READING(name, (position) + 1 + ((width) / 16),  \
                   answer_workspace(#library, arguments, position, width))

#define PEAKGATE_KERNEL_WITH_STATUS(name, position) \
  PEAKGATE_READING(name, (position) + 1,            \
                   (contents::kernel_ran(), answer(static_cast<int*>(arguments[position]), 0)))
