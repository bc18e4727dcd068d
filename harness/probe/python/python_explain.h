// The functions that peakgate/attach/explain.py calls. peakgate/attach/probe.py has their
// contracts.
#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

Object* set_alarm(Object* self, Object* arguments, Object* keywords);
Object* call_with_blocks(Object* self, Object* arguments, Object* keywords);
Object* heap_block_bytes(Object* self, Object* arguments, Object* keywords);

}  // namespace peakgate::probe::python
