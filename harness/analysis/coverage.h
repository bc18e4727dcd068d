// Whether a run and a baseline cover the same ground. Each function gives a reason, or "".
#pragma once

#include <string>
#include <vector>

#include "analysis/baseline.h"
#include "analysis/process_report.h"

namespace peakgate {

/// The first thing that the baseline has and the run did not measure.
std::string missing_from_run(const std::vector<ProcessReport>& processes, const Baseline& baseline);

/// The first process or pool that the run has and the baseline cannot judge.
std::string missing_from_baseline(const std::vector<ProcessReport>& processes,
                                  const Baseline& baseline);

}  // namespace peakgate
