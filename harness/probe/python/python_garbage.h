// Counts the heap that Python's collector frees.
#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

/// For gc.callbacks. Its moment may also be "stop at step".
Object* note_collection(Object* self, Object* arguments, Object* keywords);

/// The heap's level, less what was imported.
Object* own_heap(Object* self, Object* arguments, Object* keywords);

}  // namespace peakgate::probe::python
