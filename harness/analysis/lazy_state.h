// Tells an optimizer's lazy state from a leak, by where it was allocated and for how many
// parameters.
#pragma once

#include "analysis/shapes.h"

namespace peakgate {

/// Makes a plateau of each leak that is only the state and gradients of newly trained parameters,
/// which the model's size bounds, and drops the growth of PyTorch's own bounded cache. The findings
/// must have their sites.
void excuse_lazy_state(Shapes& shapes, const Trace& trace);

}  // namespace peakgate
