// Tells an optimizer's lazy state from a leak, by where it was allocated.
#pragma once

#include "analysis/shapes.h"

namespace peakgate {

/// Makes a plateau of each leak that is only the state and gradients of newly trained parameters,
/// which the model's size bounds. The findings must have their sites.
void excuse_lazy_state(Shapes& shapes, const Trace& trace);

}  // namespace peakgate
