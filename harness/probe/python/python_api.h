// The few functions of CPython that the probe calls, found at run time. They are the same from 3.8
// on, and objects stay opaque, so one build serves every release with none of Python's headers.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>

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
  X(PyCode_Addr2Line, int(Object*, int))                                   \
  X(PyDict_SetItemString, int(Object*, const char*, Object*))              \
  X(PyErr_Clear, void())                                                   \
  X(PyErr_Fetch, void(Object**, Object**, Object**))                       \
  X(PyErr_Restore, void(Object*, Object*, Object*))                        \
  X(PyEval_GetFrame, Object*())                                            \
  X(PyGILState_Check, int())                                               \
  X(PyGILState_GetThisThreadState, const void*())                          \
  X(PyInstanceMethod_New, Object*(Object*))                                \
  X(PyInterpreterState_Main, void*())                                      \
  X(PyList_Append, int(Object*, Object*))                                  \
  X(PyLong_AsLong, long(Object*))                                          \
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
inline Object* new_int(long number) { return api.Py_BuildValue("l", number); }

/// A format of PyArg_ParseTuple's, as a template's argument.
template <std::size_t kSize>
struct Format {
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-avoid-c-arrays)
  constexpr Format(const char (&text)[kSize]) : letters(std::to_array(text)) {}
  std::array<char, kSize> letters;
};

template <Format kFormat, typename Result, typename... Values>
Object* parse_and_call(Result (*function)(Values...), Object* arguments) {
  static_assert(sizeof...(Values) + 1 == kFormat.letters.size(), "a letter for each parameter");
  std::tuple<Values...> values;  // NOLINT(misc-const-correctness): unless it is empty.
  const auto parse = [&](Values&... places) {
    return api.PyArg_ParseTuple(arguments, kFormat.letters.data(), &places...) != 0;
  };
  if (sizeof...(Values) > 0 && !std::apply(parse, values)) return nullptr;
  if constexpr (std::is_void_v<Result>) {
    std::apply(function, values);
    return new_none();
  } else if constexpr (std::is_integral_v<Result>) {
    return new_int(std::apply(function, values));
  } else {
    return std::apply(function, values);
  }
}

/// A plain function as that of a Method. One with no parameters ignores any arguments. It returns
/// nothing, a whole number, or a new reference.
template <auto kFunction, Format kFormat>
Object* typed(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  return parse_and_call<kFormat>(kFunction, arguments);
}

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
