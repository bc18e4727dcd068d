// result.json, as docs/formats.md describes it.
#pragma once

#include <string>

#include "analysis/result.h"
#include "storage/json_file.h"

namespace peakgate {

Json comparison_to_json(const Comparison& comparison);
Json forecast_to_json(const Forecast& forecast);
Json result_document(const Result& result);
std::string result_to_json(const Result& result);

}  // namespace peakgate
