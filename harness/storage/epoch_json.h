// Epochs as JSON, which baselines and results write alike.
#pragma once

#include <vector>

#include "analysis/summary.h"
#include "storage/json_text.h"

namespace peakgate {

Json epochs_to_json(const std::vector<EpochSummary>& epochs);

}  // namespace peakgate
