// Holds each peak and end of one process to its baseline's.
#pragma once

#include <vector>

#include "analysis/allowances.h"

namespace peakgate {

struct LevelVerdicts {
  std::vector<Comparison> regressions;  // One of the whole run only where it adds to the others.
  ByPool<Comparison> improvements;      // The largest.
  std::vector<Comparison> epoch_peaks;  // Every fine one, passing or not.
};

/// `is_rank` says that the process has threads that communicate.
LevelVerdicts compare_levels(const Profile& run, const Profile& baseline, const Terms& terms,
                             bool is_rank);

}  // namespace peakgate
