#pragma once

#include "analysis/result.h"
#include "runner/supervisor.h"

namespace peakgate {

/// The time, and the commit of the working folder if git knows of one.
Provenance find_provenance(Supervisor& supervisor);

}  // namespace peakgate
