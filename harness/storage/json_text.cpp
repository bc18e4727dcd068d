#include "storage/json_text.h"

#include <algorithm>

namespace peakgate {
namespace {

/// The library's dump() sets up a serialiser at each call, and most values need none.
std::string plain(const Json& value) {
  if (value.is_number_integer() && !value.is_number_unsigned())
    return std::to_string(value.get<std::int64_t>());
  const auto* text = value.get_ptr<const std::string*>();
  const auto is_bare = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (text != nullptr && std::ranges::all_of(*text, is_bare)) return '"' + *text + '"';
  return to_compact_text(value);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own formats.
void append(std::string& text, const Json& value, std::size_t depth) {
  constexpr std::size_t kMostKeysOnALine = 6;
  if (!value.is_structured() || value.empty()) {
    text += plain(value);
    return;
  }
  const bool on_one_line =
      std::ranges::none_of(value, [](const Json& v) { return v.is_structured(); }) &&
      (value.is_array() || value.size() <= kMostKeysOnALine);
  text += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) text += on_one_line ? ", " : ",";
    if (!on_one_line) text.append(1, '\n').append((depth + 1) * 2, ' ');
    if (value.is_object()) text += plain(item.key()) + ": ";
    append(text, *item, depth + 1);
  }
  if (!on_one_line) text.append(1, '\n').append(depth * 2, ' ');
  text += value.is_object() ? '}' : ']';
}

}  // namespace

std::string to_readable_text(const Json& value) {
  std::string text;
  append(text, value, 0);
  text += '\n';
  return text;
}

}  // namespace peakgate
