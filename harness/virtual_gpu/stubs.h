// The kinds of calls in calls.txt. The build writes a line with one of these for each name in
// names.txt. They are weak, so that a call that is written out takes its name's place.
#pragma once

#include <cstdarg>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/contents.h"

namespace peakgate::virtual_gpu {

/// Stores a size through the argument at `position`, which counts from 0 while `arguments` start
/// at 1. A `width` of 16 is two sizes of 8 bytes, through that argument and the next.
int answer_workspace(std::string_view library, int position, int width, std::va_list arguments);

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

#define PEAKGATE_WORKSPACE(name, library, position, width)                     \
  PEAKGATE_STUB name(Handle first, ...) {                                      \
    std::va_list arguments;                                                    \
    va_start(arguments, first);                                                \
    const int status = answer_workspace(#library, position, width, arguments); \
    va_end(arguments);                                                         \
    return status;                                                             \
  }
