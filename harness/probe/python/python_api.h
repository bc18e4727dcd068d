// The few functions of CPython that the probe calls, found at run time. They are the same from 3.8
// on, and objects stay opaque, so one build serves every release with none of Python's headers.
#pragma once

#include <cstddef>

namespace peakgate::probe::python {

struct Object;

/// PyMemAllocatorEx.
struct Allocator {
  void* context;
  void* (*allocate)(void* context, std::size_t size);
  void* (*allocate_zeroed)(void* context, std::size_t count, std::size_t size);
  void* (*reallocate)(void* context, void* block, std::size_t size);
  void (*release)(void* context, void* block);
};

/// PyMethodDef, for a function that takes a tuple and a dict.
struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* arguments, Object* keywords);
  int flags = 0x3;  // METH_VARARGS | METH_KEYWORDS
  const char* documentation = nullptr;
};

using AuditHook = int(const char* event, Object* arguments, void* data);

#define PEAKGATE_PYTHON_FUNCTIONS(X)                                       \
  X(PySys_AddAuditHook, int(AuditHook*, void*))                            \
  X(Py_AddPendingCall, int(int (*)(void*), void*))                         \
  X(Py_GetVersion, const char*())                                          \
  X(Py_IsInitialized, int())                                               \
  X(PyImport_AddModule, Object*(const char*))                              \
  X(PyImport_ImportModule, Object*(const char*))                           \
  X(PyObject_CallMethod, Object*(Object*, const char*, const char*, ...))  \
  X(PyObject_GetAttrString, Object*(Object*, const char*))                 \
  X(PyObject_SetAttrString, int(Object*, const char*, Object*))            \
  X(Py_BuildValue, Object*(const char*, ...))                              \
  X(Py_DecRef, void(Object*))                                              \
  X(Py_IncRef, void(Object*))                                              \
  X(PyArg_ParseTuple, int(Object*, const char*, ...))                      \
  X(PyCFunction_NewEx, Object*(Method*, Object*, Object*))                 \
  X(PyDict_SetItemString, int(Object*, const char*, Object*))              \
  X(PyErr_Clear, void())                                                   \
  X(PyErr_Fetch, void(Object**, Object**, Object**))                       \
  X(PyErr_Restore, void(Object*, Object*, Object*))                        \
  X(PyInstanceMethod_New, Object*(Object*))                                \
  X(PyInterpreterState_Main, void*())                                      \
  X(PyList_Append, int(Object*, Object*))                                  \
  X(PyMem_GetAllocator, void(int, Allocator*))                             \
  X(PyMem_SetAllocator, void(int, Allocator*))                             \
  X(PyMethod_New, Object*(Object*, Object*))                               \
  X(PyObject_Call, Object*(Object*, Object*, Object*))                     \
  X(PyObject_CallFunction, Object*(Object*, const char*, ...))             \
  X(PyObject_CallFunctionObjArgs, Object*(Object*, ...))                   \
  X(PyObject_CallMethodObjArgs, Object*(Object*, Object*, ...))            \
  X(PyObject_GetAttr, Object*(Object*, Object*))                           \
  X(PyRun_StringFlags, Object*(const char*, int, Object*, Object*, void*)) \
  X(PyTuple_GetItem, Object*(Object*, std::ptrdiff_t))                     \
  X(PyTuple_GetSlice, Object*(Object*, std::ptrdiff_t, std::ptrdiff_t))    \
  X(PyTuple_New, Object*(std::ptrdiff_t))                                  \
  X(PyUnicode_InternFromString, Object*(const char*))                      \
  X(PyUnicode_AsUTF8, const char*(Object*))                                \
  X(PyUnicode_DecodeFSDefault, Object*(const char*))

template <typename Signature>
using Pointer = Signature*;

struct Api {
#define PEAKGATE_DECLARE(name, signature) Pointer<signature> name = nullptr;
  PEAKGATE_PYTHON_FUNCTIONS(PEAKGATE_DECLARE)
#undef PEAKGATE_DECLARE
  Object* none = nullptr;
};

/// Usable once find_api() has succeeded.
inline constinit Api api;

/// Set by a caller that knows; Python cannot be asked at every point of its life.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit bool thread_has_gil = false;

/// False if the program is no CPython, or one before 3.8.
bool find_api();

inline Object* new_none() { return api.Py_BuildValue(""); }

/// Owns one reference, or holds null after a failed call.
class Reference {
 public:
  explicit Reference(Object* object) : object_(object) {}
  ~Reference() { api.Py_DecRef(object_); }
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  explicit operator bool() const { return object_ != nullptr; }
  [[nodiscard]] Object* get() const { return object_; }

 private:
  Object* object_;
};

}  // namespace peakgate::probe::python
