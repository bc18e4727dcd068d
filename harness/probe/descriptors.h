// The pool `descriptors`. The timeline serialises these calls.
#pragma once

namespace peakgate::probe::descriptors {

/// Counts those that are open. Each time that they have doubled, notes what most of them are.
void read();

}  // namespace peakgate::probe::descriptors
