#pragma once

#include <string>

#include "analysis/result.h"
#include "export/table.h"

namespace peakgate {

/// What grew in one run, by how much, and what to do next, as indented lines for the terminal.
/// Empty if the run needs no attention.
std::string details_of(const RunResult& run, Verb verb, const Palette& palette,
                       const std::string& program);

}  // namespace peakgate
