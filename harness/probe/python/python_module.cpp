#include "probe/python/python_module.h"

#include <array>
#include <cstdint>

#include "probe/device/pinned.h"
#include "probe/hooks/autograd_hooks.h"
#include "probe/hooks/mappings.h"
#include "probe/lead.h"
#include "probe/ledger/counters.h"
#include "probe/libtorch.h"
#include "probe/peak/peak_steps.h"
#include "probe/python/free_tuples.h"
#include "probe/python/method_cache.h"
#include "probe/python/python_aside.h"
#include "probe/python/python_explain.h"
#include "probe/python/python_frames.h"
#include "probe/python/python_garbage.h"
#include "probe/python/python_heap.h"
#include "probe/record_writer.h"
#include "probe/session.h"
#include "probe/sites/stacks.h"

namespace peakgate::probe::python {
namespace {

constinit std::array<Lead, 2> leads;  // Of optimizers and of models. The GIL guards them.

// Made once, so that an observed call makes no new string.
constinit Object* wrapped_name = nullptr;
constinit Object* begin_name = nullptr;
constinit Object* end_name = nullptr;

/// Python must not be called inside a Session: what it allocated or freed there would be missed.
template <typename Change>
void change_timeline(Change change) {
  thread_has_gil = true;
  if (const Session session; session) change(Session::timeline());
  thread_has_gil = false;
}

template <typename Change>
Object* in_session(Change change) {
  change_timeline(change);
  return new_none();
}

template <typename Change>
Object* end_step(Change change) {
  libtorch::note_runtime();
  change_timeline(change);
  return api.Py_BuildValue("i", static_cast<int>(counters::header().reached_step_limit));
}

Object* mark(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  int kind = 0;
  const char* name = nullptr;
  if (api.PyArg_ParseTuple(arguments, "iz", &kind, &name) == 0) return nullptr;
  const auto known = static_cast<detail::Mark>(kind);
  const auto change = [&](Timeline& timeline) { timeline.mark(known, name); };
  return known == detail::Mark::kStepEnd ? end_step(change) : in_session(change);
}

Object* found_step(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  int kind = 0;
  if (api.PyArg_ParseTuple(arguments, "i", &kind) == 0) return nullptr;
  return end_step([&](Timeline& timeline) { timeline.found_step(static_cast<StepKind>(kind)); });
}

Object* is_validation_due(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  bool is_due = false;
  change_timeline([&](Timeline& timeline) { is_due = timeline.trial().is_validation_due(); });
  return api.Py_BuildValue("i", static_cast<int>(is_due));
}

Object* wait_longer(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  int steps = 0;
  if (api.PyArg_ParseTuple(arguments, "i", &steps) == 0) return nullptr;
  return in_session([&](Timeline& timeline) { timeline.trial().wait_longer(steps); });
}

Object* note_peers(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  return in_session([](Timeline& timeline) { timeline.trial().note_peers(); });
}

template <void (Timeline::*kChange)(const char*, EpochChange)>
Object* set_phase(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const char* name = nullptr;
  int epoch = 0;
  if (api.PyArg_ParseTuple(arguments, "si", &name, &epoch) == 0) return nullptr;
  return in_session(
      [&](Timeline& timeline) { (timeline.*kChange)(name, static_cast<EpochChange>(epoch)); });
}

Object* revise_to_start(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const char* name = nullptr;
  if (api.PyArg_ParseTuple(arguments, "z", &name) == 0) return nullptr;
  return in_session([&](Timeline& timeline) { timeline.revise_to_start(name); });
}

template <void (Timeline::*kChange)()>
Object* notify(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  return in_session([](Timeline& timeline) { (timeline.*kChange)(); });
}

Object* begin_teardown(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  python_frames::stop();
  stacks::stop();
  return in_session([](Timeline& timeline) {
    timeline.begin_teardown();
    free_tuples::lose_counters();
    stop_counting_objects();
  });
}

Object* start_sites(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  const bool is_known_release = stacks::start_python();
  if (is_known_release) method_cache::find();
  return api.Py_BuildValue("i", static_cast<int>(is_known_release));
}

Object* note(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const char* key = nullptr;
  const char* value = nullptr;
  if (api.PyArg_ParseTuple(arguments, "ss", &key, &value) == 0) return nullptr;
  return in_session([&](Timeline& /*timeline*/) { record_writer::append_fact(key, value); });
}

Object* name_function(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const char* name = nullptr;
  if (api.PyArg_ParseTuple(arguments, "s", &name) == 0) return nullptr;
  record::set_name(counters::header().function, name);
  return new_none();
}

Object* ended_iterations(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const Object* member = nullptr;
  int is_model = 0;
  int starts_anew = 0;
  if (api.PyArg_ParseTuple(arguments, "Opp", &member, &is_model, &starts_anew) == 0) return nullptr;
  if (starts_anew != 0) leads[is_model] = {};
  return api.Py_BuildValue("i", leads[is_model].ended_iterations(member));
}

Object* backward_calls(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  return api.Py_BuildValue("l", autograd_calls.load(kRelaxed));
}

Object* become_worker(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  mappings::give_away_own();
  return new_none();
}

Object* begin_receiving(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  mappings::begin_receiving();
  return new_none();
}

Object* end_receiving(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  const Reference list(api.Py_BuildValue("[]"));
  for (const auto& [address, bytes] : mappings::end_receiving()) {
    const Reference pair(api.Py_BuildValue("kk", address, bytes));
    if (!list || !pair || api.PyList_Append(list.get(), pair.get()) != 0) return nullptr;
  }
  return api.Py_BuildValue("O", list.get());
}

Object* count_received(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  void* address = nullptr;
  std::size_t bytes = 0;
  if (api.PyArg_ParseTuple(arguments, "kk", &address, &bytes) == 0) return nullptr;
  mappings::count_received({address, bytes});
  return new_none();
}

template <void (*kChange)(std::uint64_t)>
Object* with_ticket(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  std::uint64_t ticket = 0;
  if (api.PyArg_ParseTuple(arguments, "k", &ticket) == 0) return nullptr;
  kChange(ticket);
  return new_none();
}

Object* follow_modules(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  const Object* code = nullptr;
  const Object* first_local = nullptr;
  if (api.PyArg_ParseTuple(arguments, "OO", &code, &first_local) == 0) return nullptr;
  python_frames::follow_calls(code, first_local);
  return new_none();
}

Object* label_tensor(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  void* address = nullptr;
  int label = 0;
  std::uint64_t module = 0;
  if (api.PyArg_ParseTuple(arguments, "kik", &address, &label, &module) == 0) return nullptr;
  {
    const InProbe in_probe;
    peak_steps::label(address, static_cast<record::Label>(label), module);
  }
  return new_none();
}

Object* wants_labels(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  const InProbe in_probe;
  return api.Py_BuildValue("i", static_cast<int>(peak_steps::wants_labels()));
}

/// Observed.__call__. In C, so that no frame of ours is in a traceback or takes a warning's blame.
Object* call_observed(Object* /*self*/, Object* arguments, Object* keywords) {
  Object* observer = api.PyTuple_GetItem(arguments, 0);
  if (observer == nullptr) return nullptr;
  const Reference function(api.PyObject_GetAttr(observer, wrapped_name));
  const Reference own(function ? api.PyTuple_GetSlice(arguments, 1, PTRDIFF_MAX) : nullptr);
  if (!own ||
      !Reference(api.PyObject_CallMethodObjArgs(
          observer, begin_name, own.get(), keywords != nullptr ? keywords : api.none, nullptr))) {
    return nullptr;
  }
  const Reference result(api.PyObject_Call(function.get(), own.get(), keywords));
  Object* type = nullptr;
  Object* value = nullptr;
  Object* traceback = nullptr;
  api.PyErr_Fetch(&type, &value, &traceback);
  if (!Reference(api.PyObject_CallMethodObjArgs(observer, end_name, own.get(),
                                                result ? result.get() : api.none,
                                                type != nullptr ? type : api.none, nullptr))) {
    for (Object* part : {type, value, traceback}) api.Py_DecRef(part);
    return nullptr;
  }
  api.PyErr_Restore(type, value, traceback);
  return result ? api.Py_BuildValue("O", result.get()) : nullptr;
}

/// Observed.__get__.
Object* bind_observed(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  Object* observer = nullptr;
  Object* instance = nullptr;
  const Object* owner = nullptr;
  if (api.PyArg_ParseTuple(arguments, "OO|O", &observer, &instance, &owner) == 0) return nullptr;
  return instance == api.none ? api.Py_BuildValue("O", observer)
                              : api.PyMethod_New(observer, instance);
}

Object* as_method(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  Object* function = nullptr;
  if (api.PyArg_ParseTuple(arguments, "O", &function) == 0) return nullptr;
  return api.PyInstanceMethod_New(function);
}

constinit auto methods = std::to_array<Method>({
    {"mark", mark},
    {"found_step", found_step},
    {"found_phase", set_phase<&Timeline::found_phase>},
    {"revise_phase", set_phase<&Timeline::revise_phase>},
    {"revise_to_start", revise_to_start},
    {"expect_training", notify<&Timeline::expect_training>},
    {"end_loading", notify<&Timeline::end_loading>},
    {"begin_teardown", begin_teardown},
    {"is_validation_due", is_validation_due},
    {"wait_longer", wait_longer},
    {"note_peers", note_peers},
    {"start_sites", start_sites},
    {"set_alarm", set_alarm},
    {"call_with_blocks", call_with_blocks},
    {"heap_block_bytes", heap_block_bytes},
    {"note", note},
    {"note_collection", note_collection},
    {"own_heap", own_heap},
    {"name_function", name_function},
    {"ended_iterations", ended_iterations},
    {"backward_calls", backward_calls},
    {"become_worker", become_worker},
    {"begin_receiving", begin_receiving},
    {"end_receiving", end_receiving},
    {"count_received", count_received},
    {"hold_pinned", with_ticket<pinned::hold_under>},
    {"count_pinned", with_ticket<pinned::count_held>},
    {"follow_modules", follow_modules},
    {"label_tensor", label_tensor},
    {"wants_labels", wants_labels},
    {"call_observed", call_observed},
    {"bind_observed", bind_observed},
    {"as_method", as_method},
    {"call_aside", call_aside},
    {"make_kernel", make_kernel},
});

}  // namespace

Object* new_function_table() {
  const Reference table(api.Py_BuildValue("{}"));
  wrapped_name = api.PyUnicode_InternFromString("__wrapped__");
  begin_name = api.PyUnicode_InternFromString("begin");
  end_name = api.PyUnicode_InternFromString("end");
  if (!table || end_name == nullptr) return nullptr;
  for (Method& method : methods) {
    const Reference function(api.PyCFunction_NewEx(&method, nullptr, nullptr));
    if (!function || api.PyDict_SetItemString(table.get(), method.name, function.get()) != 0) {
      return nullptr;
    }
  }
  return api.Py_BuildValue("O", table.get());
}

}  // namespace peakgate::probe::python
