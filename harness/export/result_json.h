#pragma once

#include <string>

#include "analysis/result.h"

namespace peakgate {

/// The text of result.json. docs/formats.md describes it.
std::string result_to_json(const Result& result);

}  // namespace peakgate
