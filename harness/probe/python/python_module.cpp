#include "probe/python/python_module.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "probe/alarm.h"
#include "probe/device/pinned.h"
#include "probe/hooks/mappings.h"
#include "probe/lead.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/libtorch.h"
#include "probe/peak/peak_steps.h"
#include "probe/python/free_tuples.h"
#include "probe/python/method_cache.h"
#include "probe/python/python_aside.h"
#include "probe/python/python_frames.h"
#include "probe/python/python_heap.h"
#include "probe/record_writer.h"
#include "probe/session.h"
#include "probe/sites/sites.h"
#include "probe/sites/stacks.h"

namespace peakgate::probe::python {
namespace {

constinit std::array<Lead, 2> leads;  // Of optimizers and of models. The GIL guards them.
constinit Object* on_alarm = nullptr;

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
bool end_step(Change change) {
  libtorch::note_runtime();
  change_timeline(change);
  return counters::header().reached_step_limit;
}

Object* mark(int kind, const char* name) {
  const auto known = static_cast<detail::Mark>(kind);
  const auto change = [&](Timeline& timeline) { timeline.mark(known, name); };
  if (known == detail::Mark::kStepEnd) return new_int(end_step(change));
  change_timeline(change);
  return new_none();
}

bool found_step(int kind) {
  return end_step([&](Timeline& timeline) { timeline.found_step(static_cast<StepKind>(kind)); });
}

bool is_validation_due() {
  bool is_due = false;
  change_timeline([&](Timeline& timeline) { is_due = timeline.trial().is_validation_due(); });
  return is_due;
}

void wait_longer(int steps) {
  change_timeline([&](Timeline& timeline) { timeline.trial().wait_longer(steps); });
}

void note_peers() {
  change_timeline([](Timeline& timeline) { timeline.trial().note_peers(); });
}

template <void (Timeline::*kChange)(const char*, EpochChange)>
void set_phase(const char* name, int epoch) {
  change_timeline(
      [&](Timeline& timeline) { (timeline.*kChange)(name, static_cast<EpochChange>(epoch)); });
}

void revise_to_start(const char* name) {
  change_timeline([&](Timeline& timeline) { timeline.revise_to_start(name); });
}

template <void (Timeline::*kChange)()>
void notify() {
  change_timeline([](Timeline& timeline) { (timeline.*kChange)(); });
}

void begin_teardown() {
  stacks::stop_python();
  change_timeline([](Timeline& timeline) {
    timeline.begin_teardown();
    free_tuples::lose_counters();
    stop_counting_objects();
  });
}

bool start_sites() {
  const bool is_known_release = stacks::start_python();
  if (is_known_release) method_cache::find();
  return is_known_release;
}

int call_on_alarm(void* /*unused*/) {
  const Reference done(api.PyObject_CallFunction(on_alarm, nullptr));
  return done ? 0 : -1;
}

/// The interpreter makes the call between two instructions of its main thread.
void ring() {
  const InProbe in_probe;
  api.Py_AddPendingCall(call_on_alarm, nullptr);
}

void set_alarm(int slot, std::int64_t samples, std::int64_t level, const Object* function) {
  if (on_alarm == nullptr) on_alarm = api.Py_BuildValue("O", function);
  alarm::set(static_cast<record::Slot>(slot), samples, level, ring);
}

bool add_block(Object* list, Block block) {
  const Reference row(api.Py_BuildValue("KKK", ledger::address_of(block),
                                        std::uint64_t{block.bytes}, sites::digest_of(block.birth)));
  return row && api.PyList_Append(list, row.get()) == 0;
}

Object* call_with_blocks(int slot, Object* function) {
  const InProbe in_probe;
  const Reference blocks(api.Py_BuildValue("[]"));
  if (!blocks) return nullptr;
  PageVector<Block> shares = ledger::shares_of(static_cast<record::Slot>(slot));
  const bool has_all = std::ranges::all_of(
      shares.all(), [&](Block share) { return add_block(blocks.get(), share); });
  shares.clear();
  if (!has_all) return nullptr;
  return api.PyObject_CallFunction(function, "(O)", blocks.get());
}

Object* heap_block_bytes(std::uint64_t address) {
  const InProbe in_probe;
  const Block block = ledger::block_at(address);
  return api.Py_BuildValue("K", block.slot == record::kHeap ? std::uint64_t{block.bytes} : 0);
}

void note(const char* key, const char* value) {
  change_timeline([&](Timeline& /*timeline*/) { record_writer::append_fact(key, value); });
}

void name_function(const char* name) { record::set_name(counters::header().function, name); }

int ended_iterations(const Object* member, int is_model, int starts_anew) {
  if (starts_anew != 0) leads[is_model] = {};
  return leads[is_model].ended_iterations(member);
}

long backward_calls() { return libtorch::autograd_calls.load(kRelaxed); }

Object* end_receiving() {
  const Reference list(api.Py_BuildValue("[]"));
  for (const auto& [address, bytes] : mappings::end_receiving()) {
    const Reference pair(api.Py_BuildValue("kk", address, bytes));
    if (!list || !pair || api.PyList_Append(list.get(), pair.get()) != 0) return nullptr;
  }
  return api.Py_BuildValue("O", list.get());
}

void count_received(void* address, std::size_t bytes) {
  mappings::count_received({address, bytes});
}

void label_tensor(void* address, int label, std::uint64_t module) {
  const InProbe in_probe;
  peak_steps::label(address, static_cast<record::Label>(label), module);
}

bool wants_labels() {
  const InProbe in_probe;
  return peak_steps::wants_labels();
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

Object* as_method(Object* function) { return api.PyInstanceMethod_New(function); }

constinit auto methods = std::to_array<Method>({
    {"mark", typed<mark, "iz">},
    {"found_step", typed<found_step, "i">},
    {"found_phase", typed<set_phase<&Timeline::found_phase>, "si">},
    {"revise_phase", typed<set_phase<&Timeline::revise_phase>, "si">},
    {"revise_to_start", typed<revise_to_start, "z">},
    {"expect_training", typed<notify<&Timeline::expect_training>, "">},
    {"end_loading", typed<notify<&Timeline::end_loading>, "">},
    {"begin_teardown", typed<begin_teardown, "">},
    {"is_validation_due", typed<is_validation_due, "">},
    {"wait_longer", typed<wait_longer, "i">},
    {"note_peers", typed<note_peers, "">},
    {"start_sites", typed<start_sites, "">},
    {"set_alarm", typed<set_alarm, "illO">},
    {"call_with_blocks", typed<call_with_blocks, "iO">},
    {"heap_block_bytes", typed<heap_block_bytes, "K">},
    {"note", typed<note, "ss">},
    {"note_collection", typed<note_collection, "sO">},
    {"own_heap", typed<own_heap, "">},
    {"name_function", typed<name_function, "s">},
    {"ended_iterations", typed<ended_iterations, "Opp">},
    {"backward_calls", typed<backward_calls, "">},
    {"become_worker", typed<mappings::give_away_own, "">},
    {"begin_receiving", typed<mappings::begin_receiving, "">},
    {"end_receiving", typed<end_receiving, "">},
    {"count_received", typed<count_received, "kk">},
    {"hold_pinned", typed<pinned::hold_under, "k">},
    {"count_pinned", typed<pinned::count_held, "k">},
    {"follow_modules", typed<python_frames::follow_calls, "OO">},
    {"label_tensor", typed<label_tensor, "kik">},
    {"wants_labels", typed<wants_labels, "">},
    {"call_observed", call_observed},
    {"bind_observed", bind_observed},
    {"as_method", typed<as_method, "O">},
    {"call_aside", typed<call_aside, "OO">},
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
