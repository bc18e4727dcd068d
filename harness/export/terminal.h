#pragma once

#include <string>
#include <vector>

#include "analysis/result.h"
#include "export/table.h"

namespace peakgate {

/// A table of the runs, the details of those that need attention, and the verdict. `program` is
/// how the user calls peakgate, for the commands that are suggested.
std::string result_to_text(const Result& result, const Palette& palette,
                           const std::string& program);

}  // namespace peakgate
