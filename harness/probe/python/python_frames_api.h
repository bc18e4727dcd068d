// What reading Python's frames needs of its C API, and which builds of it can be read.
#pragma once

#include <dlfcn.h>

namespace peakgate::probe::python_frames {

struct PythonApi {
  const void* code_type = nullptr;
  const void* bytes_type = nullptr;
  const void* none = nullptr;

  // These need no GIL, take no lock and do not allocate.
  const void* (*this_thread_state)() = nullptr;
  int (*is_finalizing)() = nullptr;
  int (*holds_gil)() = nullptr;

  const char* (*version)() = nullptr;
  void* (*current_frame)() = nullptr;
  void* (*get_attribute)(void* object, const char* name) = nullptr;
  const char* (*as_utf8)(void* str) = nullptr;
  long (*as_long)(void* number) = nullptr;
  int (*line_of)(void* code, int instruction) = nullptr;
  void (*release)(void* object) = nullptr;
  void (*clear_error)() = nullptr;

  /// False if the program is not CPython, or is a build whose objects have another layout.
  bool load() {
    const bool found =
        find(code_type, "PyCode_Type") && find(bytes_type, "PyBytes_Type") &&
        find(none, "_Py_NoneStruct") && find(this_thread_state, "PyGILState_GetThisThreadState") &&
        (find(is_finalizing, "Py_IsFinalizing") || find(is_finalizing, "_Py_IsFinalizing")) &&
        find(holds_gil, "PyGILState_Check") && find(version, "Py_GetVersion") &&
        find(current_frame, "PyEval_GetFrame") && find(get_attribute, "PyObject_GetAttrString") &&
        find(as_utf8, "PyUnicode_AsUTF8") && find(as_long, "PyLong_AsLong") &&
        find(line_of, "PyCode_Addr2Line") && find(release, "Py_DecRef") &&
        find(clear_error, "PyErr_Clear");
    const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
    const bool is_debug = dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") != nullptr;
    dlerror();  // A failed look-up of ours is not the program's to find.
    return found && !is_free_threaded && !is_debug;
  }

 private:
  template <typename Pointer>
  static bool find(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
    return pointer != nullptr;
  }
};

}  // namespace peakgate::probe::python_frames
