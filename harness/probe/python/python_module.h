#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

/// A new dict of the probe's functions for the Python hooks, or null with an exception set.
/// peakgate/attach/probe.py has their contracts.
Object* new_function_table();

}  // namespace peakgate::probe::python
