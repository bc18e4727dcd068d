#pragma once

#include <string>
#include <vector>

#include "analysis/result.h"
#include "export/run_details.h"

namespace peakgate {

/// A table of the runs, the details of those that need attention, and the verdict.
std::string result_to_text(const Result& result, const Style& style);

}  // namespace peakgate
