#include "probe/python/python_garbage.h"

#include <algorithm>
#include <cstring>

#include "probe/ledger/counters.h"
#include "probe/ledger/lanes.h"
#include "probe/python/free_tuples.h"

namespace peakgate::probe::python {

Object* note_collection(Object* /*self*/, Object* arguments, Object* /*keywords*/) {
  static constinit std::int64_t level_at_start = 0;  // The GIL guards it.
  const char* moment = nullptr;
  const Object* details = nullptr;
  if (api.PyArg_ParseTuple(arguments, "sO", &moment, &details) == 0) return nullptr;
  record::Header& header = counters::header();
  const std::int64_t level = lanes::level(record::kHeap) - free_tuples::held().bytes;
  if (std::strcmp(moment, "start") == 0) {
    level_at_start = level;
  } else if (header.steps > 0 && level < level_at_start) {
    header.garbage.all += level_at_start - level;
    header.garbage.most_at_once = std::max(header.garbage.most_at_once, level_at_start - level);
  }
  return new_none();
}

}  // namespace peakgate::probe::python
