// Whether a run and a baseline cover the same ground. A reason is empty if there is none.
#pragma once

#include <string>
#include <vector>

#include "analysis/gate/baseline.h"
#include "analysis/process_report.h"

namespace peakgate {

/// Whether `steps` are too few to show growth, where other runs took `usual` ones.
bool is_hardly_any(std::int64_t steps, std::int64_t usual);

/// The first process that trains in the baseline, and has hardly done so in the run.
Remark too_few_steps(const std::vector<ProcessReport>& processes, const Baseline& baseline);

/// The first training process, kind of phase or pool that the baseline has and the run did not
/// measure.
Remark missing_from_run(const std::vector<ProcessReport>& processes,
                        const ByPool<std::string>& unmeasured, const Baseline& baseline);

/// A note on each thing that the run has and the baseline cannot judge.
std::vector<Remark> missing_from_baseline(const std::vector<ProcessReport>& processes,
                                          const Baseline& baseline);

}  // namespace peakgate
