#include "probe/python/python_imports.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "probe/imports.h"
#include "probe/python/python_api.h"
#include "probe/session.h"
#include "probe/sites/stacks.h"

namespace peakgate::probe::python {
namespace {

template <typename Test>
bool attribute_passes(Object* spec, const char* name, Test test) {
  const Reference attribute(spec != nullptr ? api.PyObject_GetAttrString(spec, name) : nullptr);
  const char* text = attribute ? api.PyUnicode_AsUTF8(attribute.get()) : nullptr;
  if (text == nullptr) api.PyErr_Clear();
  return text != nullptr && test(text);
}

/// What the program's own modules take as they are imported is its set-up.
bool is_library(Object* spec) {
  const auto is_installed = [](const char* origin) {
    constexpr std::array kFolders{"/site-packages/", "/dist-packages/", "/lib/python3",
                                  "/lib64/python3"};
    return std::strcmp(origin, "built-in") == 0 || std::strcmp(origin, "frozen") == 0 ||
           std::ranges::any_of(kFolders,
                               [&](const char* folder) { return std::strstr(origin, folder); });
  };
  return attribute_passes(spec, "origin", is_installed) ||
         attribute_passes(spec, "name",
                          [](const char* name) { return is_in_package(name, "torch"); });
}

/// This is the first call that has Python frames above it, so a helper that never imports torch
/// has lines too.
void start_sites() {
  static constinit Method stop{"stop_sites", typed<stacks::stop_python, "">};
  const Reference atexit(api.PyImport_ImportModule("atexit"));
  const Reference registered(
      atexit ? api.PyObject_CallMethod(atexit.get(), "register", "N",
                                       api.PyCFunction_NewEx(&stop, nullptr, nullptr))
             : nullptr);
  if (registered) stacks::start_python();
  api.PyErr_Clear();
}

/// In C, so that no frame of ours is in a traceback. `real` is importlib's own.
Object* load(Object* real, Object* arguments, Object* keywords) {
  if (static constinit bool has_started = false; !std::exchange(has_started, true)) start_sites();
  if (imports::is_importing() || !is_library(api.PyTuple_GetItem(arguments, 0))) {
    return api.PyObject_Call(real, arguments, keywords);
  }
  const Import import;
  return api.PyObject_Call(real, arguments, keywords);
}

}  // namespace

void watch_imports() {
  static constinit Method method{"_load_unlocked", load};
  Object* importlib = api.PyImport_AddModule("_frozen_importlib");
  const Reference real(importlib != nullptr ? api.PyObject_GetAttrString(importlib, method.name)
                                            : nullptr);
  const Reference own(real ? api.PyCFunction_NewEx(&method, real.get(), nullptr) : nullptr);
  if (!own || api.PyObject_SetAttrString(importlib, method.name, own.get()) != 0) api.PyErr_Clear();
}

Import::Import() {
  const Session session;
  is_outermost_ = session && imports::open();
}

Import::~Import() {
  if (!is_outermost_) return;
  if (const Session session; session) imports::close();
}

bool is_in_package(const char* module, const char* name) {
  const std::size_t length = std::strlen(name);
  return std::strncmp(module, name, length) == 0 &&
         (module[length] == '\0' || module[length] == '.');
}

}  // namespace peakgate::probe::python
