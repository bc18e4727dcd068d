// Holds the leaks and accumulations of one process to those that its baseline accepts.
#pragma once

#include <vector>

#include "analysis/allowances.h"
#include "analysis/process_report.h"

namespace peakgate {

struct GrowthVerdicts {
  std::vector<Comparison> regressions;
  std::vector<Finding> new_growth;   // Those behind the regressions.
  std::vector<Comparison> warnings;  // In a Python heap, and too slow to fail.
  std::vector<Comparison> garbage;   // What would be either, but seems only to await the collector.
  ByPool<Comparison> improvements;
};

GrowthVerdicts compare_growth(const ProcessReport& process, const Profile& baseline,
                              const Terms& terms);

}  // namespace peakgate
