#pragma once

#include <functional>

#include "analysis/result.h"
#include "runner/questions.h"

namespace peakgate {

/// Runs the program again with questions. Empty if a recording stands in, and has no such run.
using Ask = std::function<std::optional<Measurement>(const std::vector<Question>&)>;

/// Names the holders behind the run's main regressions and findings. For a Python program that
/// takes one more run, so the gated figures are as they would have been. A native one gets
/// lifetimes.
void explain(RunResult& run, const Ask& ask);

}  // namespace peakgate
