// An audit hook for an interpreter that has not started yet.
#pragma once

#include "probe/python/python_api.h"

namespace peakgate::probe::python {

/// Call it once, before the program's main.
void add_audit_hook(AuditHook* hook);

}  // namespace peakgate::probe::python
