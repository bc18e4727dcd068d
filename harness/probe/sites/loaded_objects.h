// Finds the program or shared library that holds an address.
#pragma once

#include <cstdint>

namespace peakgate::probe::loaded_objects {

struct Object {
  const char* path;     ///< Valid until the object is unloaded.
  std::uintptr_t base;  ///< What the loader added to the addresses in the file.
  std::uintptr_t begin;
  std::uintptr_t end;
  std::uintptr_t unwind_index;  ///< The address of .eh_frame_hdr, or 0.
};

/// Call once, before find().
void start();

/// Does not allocate. From glibc 2.35 it takes no lock; before, it takes dl_iterate_phdr's.
bool find(std::uintptr_t address, Object& object);

}  // namespace peakgate::probe::loaded_objects
