#pragma once

#include "analysis/finding.h"

namespace peakgate {

/// The sites that gained the finding's memory, with what they gained.
Attribution sites_behind(const Finding& finding, const Trace& trace);

}  // namespace peakgate
