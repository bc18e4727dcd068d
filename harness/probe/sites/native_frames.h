// Reads the native stack from inside an allocation hook.
//
// capture() and locate() may be called from any thread, and use no file descriptor. From glibc 2.35
// they take none of the loader's locks. Before that, locate() and a thread's first sight of a frame
// take dl_iterate_phdr's, so call them with no lock held that an allocation may need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace peakgate::probe::native_frames {

/// Call once, with InProbe held but not from a hook: it loads `library`, the path of libunwind. If
/// that fails, capture() gives nothing, but locate() works. `account` is told of its pages.
bool start(const char* library, void (*account)(std::int64_t bytes));

/// Fills `returns` with return addresses, innermost first, and returns how many. The first few are
/// in the probe itself. The caller holds InProbe. Gives nothing while any thread is in fork().
std::size_t capture(std::span<void*> returns);

struct Module {
  /// Valid until the module is unloaded. Relative if the program loaded it by a relative path.
  const char* path;
  /// An address less this is the address in the file; 0 for a program that is not relocatable.
  std::uintptr_t base;
};

/// False for an address in no module, such as generated code.
bool locate(const void* address, Module& module);

}  // namespace peakgate::probe::native_frames
