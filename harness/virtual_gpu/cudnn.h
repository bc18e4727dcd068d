// The program's own cuDNN, which the stand-in asks whatever needs no device.
#pragma once

#include <dlfcn.h>

#include <string>

#include "virtual_gpu/calls.h"

namespace peakgate::virtual_gpu::cudnn {

/// Ends the run if the program has no such function.
inline void* real_function(const char* name) {
  // By its handle, since Python loads libraries where RTLD_NEXT does not look.
  static void* const library = dlopen("libcudnn.so.9", RTLD_LAZY | RTLD_NOLOAD);
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) refuse(std::string(name) + " without cuDNN 9");
  return function;
}

/// The arguments must have the sizes that the function's own have.
template <typename... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(real_function(name))(arguments...);
}

}  // namespace peakgate::virtual_gpu::cudnn
