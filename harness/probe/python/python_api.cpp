#include "probe/python/python_api.h"

#include <dlfcn.h>

#include "probe/sync.h"

namespace peakgate::probe::python {
namespace {

template <typename T>
bool find(T*& pointer, const char* name) {
  pointer = reinterpret_cast<T*>(dlsym(RTLD_DEFAULT, name));
  if (pointer == nullptr) dlerror();  // A failed look-up of ours is not the program's to find.
  return pointer != nullptr;
}

}  // namespace

bool find_api() {
  const KeepErrno keep_errno;
  const InProbe in_probe;
#define PEAKGATE_FIND(name, signature) find(api.name, #name) &&
  return PEAKGATE_PYTHON_FUNCTIONS(PEAKGATE_FIND) find(api.none, "_Py_NoneStruct");
#undef PEAKGATE_FIND
}

}  // namespace peakgate::probe::python
