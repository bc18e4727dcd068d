#include "probe/python/python_explain.h"

#include <algorithm>
#include <cstdint>

#include "probe/alarm.h"
#include "probe/ledger/ledger.h"
#include "probe/sites/sites.h"
#include "probe/sync.h"

namespace peakgate::probe::python {
namespace {

constinit Object* on_alarm = nullptr;

int call_on_alarm(void* /*unused*/) {
  const Reference done(api.PyObject_CallFunction(on_alarm, nullptr));
  return done ? 0 : -1;
}

/// The interpreter makes the call between two instructions of its main thread.
void ring() {
  const InProbe in_probe;
  api.Py_AddPendingCall(call_on_alarm, nullptr);
}

bool add_block(Object* list, Block block) {
  const Reference row(api.Py_BuildValue("KKK", ledger::address_of(block),
                                        std::uint64_t{block.bytes}, sites::digest_of(block.birth)));
  return row && api.PyList_Append(list, row.get()) == 0;
}

}  // namespace

Object* set_alarm(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  int slot = 0;
  std::int64_t samples = 0;
  std::int64_t level = 0;
  const Object* function = nullptr;
  if (api.PyArg_ParseTuple(arguments, "illO", &slot, &samples, &level, &function) == 0)
    return nullptr;
  if (on_alarm == nullptr) on_alarm = api.Py_BuildValue("O", function);
  alarm::set(static_cast<record::Slot>(slot), samples, level, ring);
  return new_none();
}

Object* call_with_blocks(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  int slot = 0;
  Object* function = nullptr;
  if (api.PyArg_ParseTuple(arguments, "iO", &slot, &function) == 0) return nullptr;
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

Object* heap_block_bytes(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  std::uint64_t address = 0;
  if (api.PyArg_ParseTuple(arguments, "K", &address) == 0) return nullptr;
  const InProbe in_probe;
  const Block block = ledger::block_at(address);
  return api.Py_BuildValue("K", block.slot == record::kHeap ? std::uint64_t{block.bytes} : 0);
}

}  // namespace peakgate::probe::python
