#include "probe/python/python_garbage.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "probe/imports.h"
#include "probe/ledger/ages.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/lanes.h"
#include "probe/python/free_tuples.h"

namespace peakgate::probe::python {
namespace {

std::int64_t heap_level() { return lanes::level(record::kHeap) - free_tuples::held().bytes; }

}  // namespace

Object* note_collection(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  static constinit std::int64_t level_at_start = 0;  // The GIL guards it.
  const char* moment = nullptr;
  const Object* details = nullptr;
  if (api.PyArg_ParseTuple(arguments, "sO", &moment, &details) == 0) return nullptr;
  record::Header& header = counters::header();
  if (std::strcmp(moment, "start") == 0) {
    level_at_start = heap_level();
    ages::freed_of_steps = 0;
  } else if (header.steps > 0) {
    std::int64_t freed = level_at_start - heap_level();
    // Left alone, the collector also finds the garbage of start-up, and that of the open step.
    if (std::strcmp(moment, "stop at step") != 0) freed = std::min(freed, ages::freed_of_steps);
    freed = std::max<std::int64_t>(0, freed);
    record::Garbage& garbage = header.garbage;
    if (std::exchange(garbage.steps, header.steps) != header.steps) garbage.latest = 0;
    garbage.all += freed;
    garbage.latest += freed;
  }
  return new_none();
}

Object* own_heap(Object* /*self*/, Object* /*arguments*/, Object* /*keywords*/) {
  return api.Py_BuildValue("L", static_cast<long long>(heap_level() - imports::heap_bytes));
}

}  // namespace peakgate::probe::python
