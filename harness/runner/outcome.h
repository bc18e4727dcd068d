// How a run ended, in the user's terms.
#pragma once

#include <vector>

#include "runner/collect.h"
#include "runner/process_record.h"

namespace peakgate {

/// Sets the outcome and reason, and cuts the records at the point where memory ran out.
void set_outcome(Measurement& measurement, const Ending& ending, const Limits& limits,
                 std::vector<ProcessRecord>& records);

/// Once the traces are there: finds a limit that was passed between two of the runner's looks, and
/// says where memory ran out.
void account_for_limits(Measurement& measurement, const Ending& ending, const Limits& limits);

}  // namespace peakgate
