#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

/// For gc.callbacks: counts the heap that collections free once the steps have begun. Garbage piles
/// up between them as a leak does, and only this tells the two apart.
Object* note_collection(Object* self, Object* arguments, Object* keywords);

}  // namespace peakgate::probe::python
