#include "probe/python/python_aside.h"

#include <utility>

#include "probe/sync.h"

namespace peakgate::probe::python {
namespace {

class Aside {
 public:
  explicit Aside(bool counts_objects)
      : was_aside_(std::exchange(thread_is_aside, true)),
        counted_objects_(std::exchange(thread_counts_objects,
                                       counts_objects && (!was_aside_ || thread_counts_objects))) {}
  ~Aside() {
    thread_is_aside = was_aside_;
    thread_counts_objects = counted_objects_;
  }
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;

 private:
  bool was_aside_;
  bool counted_objects_;
};

/// Holds the error that was raised, if any, so that Python can be called meanwhile.
class HeldError {
 public:
  HeldError() { api.PyErr_Fetch(&type_, &value_, &traceback_); }
  ~HeldError() {
    if (type_ != nullptr) api.PyErr_Restore(type_, value_, traceback_);
  }
  HeldError(const HeldError&) = delete;
  HeldError& operator=(const HeldError&) = delete;

 private:
  Object* type_ = nullptr;
  Object* value_ = nullptr;
  Object* traceback_ = nullptr;
};

Object* call_unseen(Object* set_compiler, Object* function, Object* first, Object* second) {
  const Aside aside(/*counts_objects=*/true);
  const Reference compiler(api.PyObject_CallFunctionObjArgs(set_compiler, api.none, nullptr));
  if (!compiler) return nullptr;
  Object* result = api.PyObject_CallFunctionObjArgs(function, first, second, nullptr);
  if (compiler.get() != api.none) {
    const HeldError error;
    api.Py_DecRef(api.PyObject_CallFunctionObjArgs(set_compiler, compiler.get(), nullptr));
  }
  return result;
}

Object* run_kernel(Object* parts, Object* arguments, Object* keywords) {
  Object* set_compiler = api.PyTuple_GetItem(parts, 1);
  const Reference plan(call_unseen(set_compiler, api.PyTuple_GetItem(parts, 0), arguments,
                                   keywords != nullptr ? keywords : api.none));
  Object* end = plan ? api.PyTuple_GetItem(plan.get(), 2) : nullptr;
  if (end == nullptr) return nullptr;
  Object* result = api.PyObject_Call(api.PyTuple_GetItem(plan.get(), 0),
                                     api.PyTuple_GetItem(plan.get(), 1), keywords);
  if (end == api.none) return result;
  const Reference own(result);
  const Reference has_failed(new_int(!own));
  const HeldError error;
  const Reference last(call_unseen(set_compiler, end, own ? result : api.none, has_failed.get()));
  return own && last ? api.Py_BuildValue("O", last.get()) : nullptr;
}

}  // namespace

Object* call_aside(Object* set_compiler, Object* function) {
  const Aside aside(/*counts_objects=*/false);
  return call_unseen(set_compiler, function, nullptr, nullptr);
}

Object* make_kernel(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  static constinit Method kernel{"kernel", run_kernel};
  const Object* begin = nullptr;
  const Object* set_compiler = nullptr;
  if (api.PyArg_ParseTuple(arguments, "OO", &begin, &set_compiler) == 0) return nullptr;
  return api.PyCFunction_NewEx(&kernel, arguments, nullptr);
}

}  // namespace peakgate::probe::python
