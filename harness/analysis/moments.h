// Questions about one interval of a trace.
#pragma once

#include "analysis/measurement.h"

namespace peakgate {

/// Where in training an interval lies.
Moment moment_of(const Trace& trace, std::size_t interval);

/// What each pool held at the end of an interval.
ByPool<Held> live_after(const Trace& trace, std::size_t interval);

}  // namespace peakgate
