#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace peakgate {

using Json = nlohmann::ordered_json;

/// Indented, but with each array or object of plain values on one line, so that a changed figure
/// is one line of a diff. Invalid UTF-8 is replaced.
std::string to_readable_text(const Json& value);

}  // namespace peakgate
