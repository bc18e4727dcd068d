// Python keeps up to 2,000 dead tuples of each small size for reuse. `tuple(generator)` adds to
// those lists without taking from them, so a healthy DataLoader would seem to leak 48 bytes a
// sample until they are full, and again after each full collection. They are left out of `heap`.
#pragma once

#include "record/layout.h"

namespace peakgate::probe::free_tuples {

/// Finds the interpreter's counters, which no function gives, by watching what changes when tuples
/// are freed. Needs the GIL. If they are not found, nothing is left out.
void find_counters();

/// What the lists hold beyond what the ledger has never counted. Needs no GIL.
record::Amount held();

/// If the thread has the GIL, takes the tuples that this step made and left in the lists off their
/// sites. Older ones keep theirs, since the same line is likely to reuse them. Needs InProbe, and
/// no lane.
void drop_sites_of_temporaries();

/// Call before the interpreter is finalized, which may free the counters.
void lose_counters();

/// The ledger has forgotten all that is in the lists now.
void forget();

}  // namespace peakgate::probe::free_tuples
