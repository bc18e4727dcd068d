// Reads from a trace how far its figures turn on chance.
#pragma once

#include "analysis/figures/profile.h"
#include "analysis/finding.h"

namespace peakgate {

ByPool<Leeway> leeway_in(const Trace& trace, const Shapes& shapes);

/// Empty if the steps are of a few sizes only, as with a short last batch.
std::string order_of_steps(const Trace& trace);

}  // namespace peakgate
