// Python's cache of attributes keeps up to 4,096 of the names that were looked up, and a call from
// C++ makes a new string each time. Which of them stay turns on their addresses, so a healthy loop
// would seem to leak, at another slope in each run. They are left out of `heap`.
#pragma once

namespace peakgate::probe::method_cache {

/// Needs the GIL, and a release in python_layout.h. If it is not found, nothing is left out.
void find();

/// If the thread has the GIL, takes the names that only the cache holds out of the ledger. Needs
/// InProbe, and no lane.
void leave_out_names();

}  // namespace peakgate::probe::method_cache
