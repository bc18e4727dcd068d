// Which blocks get a stack. The gate's counters take every block; this is only for attribution.
//
// Large blocks always do, and so does every tensor under Python. Of the rest, at first nearly all
// do, and then ever fewer, so a short run finds a small leak and a long one pays almost nothing.
#pragma once

#include <cstddef>

#include "probe/sites.h"

namespace peakgate::probe::site_sampling {

/// No site for a block that is passed over. Call it outside the probe.
sites::Share share_of(record::Slot slot, std::size_t bytes);

/// Starts again from the densest rate. Until the first call, the heap has the sparsest.
void sample_densely();

}  // namespace peakgate::probe::site_sampling
