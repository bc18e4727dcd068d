#include "probe/hooks/next_symbol.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "probe/sync.h"

namespace peakgate::probe {

void* find_loaded_library(const char* name) {
  void* handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  dlerror();
  return handle;
}

void* find_next_symbol(const char* name, const char* library) {
  const KeepErrno keep_errno;
  const InProbe in_probe;
  if (void* address = dlsym(RTLD_NEXT, name)) return address;
  void* handle = find_loaded_library(library);
  void* address = handle == nullptr ? nullptr : dlsym(handle, name);
  dlerror();  // A failed look-up of ours is not the program's to find.
  return address;
}

void* require_next_symbol(const char* name, const char* library) {
  void* address = find_next_symbol(name, library);
  if (address == nullptr) {
    std::fprintf(stderr, "peakgate: the program called %s, which is not in %s\n", name, library);
    std::abort();
  }
  return address;
}

}  // namespace peakgate::probe
