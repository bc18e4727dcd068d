#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "storage/ordered_object.h"

namespace peakgate {

using Json = nlohmann::basic_json<OrderedObject>;

/// Indented, but with each array or object of plain values on one line, so that a changed figure
/// is one line of a diff. Invalid UTF-8 is replaced.
std::string to_readable_text(const Json& value);

}  // namespace peakgate
