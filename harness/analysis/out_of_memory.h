#pragma once

#include "analysis/measurement.h"

namespace peakgate {

/// For a fatal refusal by a GPU: says where its bytes were, which lines held the tensors, and what
/// to do if the cache was to blame.
void account_for(OutOfMemoryEvent& event, const Measurement& measurement);

}  // namespace peakgate
