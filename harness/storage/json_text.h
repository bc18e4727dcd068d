#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "storage/ordered_object.h"

namespace peakgate {

using Json = nlohmann::basic_json<OrderedObject>;

/// The items, each passed through `convert`.
Json array_of(const auto& items, const auto& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(std::invoke(convert, item));
  return array;
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// On one line. Invalid UTF-8 is replaced.
inline std::string to_compact_text(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

/// Indented, but with each array or object of plain values on one line, so that a changed figure
/// is one line of a diff. Invalid UTF-8 is replaced.
std::string to_readable_text(const Json& value);

}  // namespace peakgate
