#include "support/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

#include "record/size_text.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

using Units = std::map<std::string, double, std::less<>>;

std::string_view trimmed(std::string_view text) {
  // A size that is pasted from a page often has a no-break or a thin space before its unit.
  for (const std::string_view space : {"\u00a0", "\u2009", "\u202f"}) {
    if (text.starts_with(space)) text.remove_prefix(space.size());
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

[[noreturn]] void refuse(std::string_view text, std::string_view kind, std::string_view cause) {
  throw InputError(fmt::format("'{}' is not a {}: {}", printable(text), kind, cause));
}

double parse_quantity(std::string_view text, std::string_view kind, const Units& units,
                      std::string_view advice) {
  constexpr double kLargest = 0x1p53;  // Doubles hold every whole number up to here.
  const std::string_view typed = trimmed(text);
  double number = 0;
  const auto [end, error] =
      std::from_chars(typed.begin(), typed.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number)) {
    refuse(text, kind, fmt::format("it does not start with a number; {}", advice));
  }
  if (std::signbit(number)) refuse(text, kind, "it is negative");

  std::string unit(trimmed({end, typed.end()}));
  if (unit.starts_with(',')) refuse(text, kind, "a comma is ambiguous; write 1500 or 1.5");
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto found = units.find(unit);
  if (found == units.end()) {
    refuse(text, kind, fmt::format("{} unit; {}", unit.empty() ? "it has no" : "unknown", advice));
  }
  if (number * found->second > kLargest) refuse(text, kind, "it is too large");
  return number * found->second;
}

Units size_units() {
  Units units{{"", 1}, {"b", 1}};
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "i"] = units[prefix + "ib"] = binary *= 1024;
    units[prefix + "b"] = decimal *= 1000;
  }
  return units;
}

}  // namespace

std::int64_t parse_size(std::string_view text) {
  const double bytes = parse_quantity(
      text, "size", size_units(), "use bytes, or K, M, G, T, KiB, MiB, GiB, TiB, kB, MB, GB, TB");
  const bool is_in_bytes = text.find_first_of("kKmMgGtT") == std::string_view::npos;
  if (is_in_bytes && text.find('.') != std::string_view::npos) {
    refuse(text, "size", "bytes are whole; add a unit, as in 1.5GiB");
  }
  return std::llround(bytes);
}

std::int64_t parse_limit(std::string_view text) {
  const std::int64_t bytes = parse_size(text);
  if (bytes == 0) throw InputError(fmt::format("'{}' is zero, and must be more", printable(text)));
  return bytes;
}

std::int64_t parse_count(std::string_view text, std::int64_t most) {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1 || count > most) {
    throw InputError(fmt::format("'{}' is not a whole number from 1 to {}", printable(text), most));
  }
  return count;
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  const Units units{{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 3.6e6}};
  const double milliseconds = parse_quantity(text, "time", units, "use seconds, or ms, s, m or h");
  constexpr double kTenYears = 3.2e11;  // Far inside what a clock in nanoseconds can add.
  if (milliseconds == 0) refuse(text, "time", "it is zero");
  if (milliseconds > kTenYears) refuse(text, "time", "it is too large");
  return std::chrono::milliseconds(std::llround(std::ceil(milliseconds)));
}

double parse_share(std::string_view text) {
  return parse_quantity(text, "share", {{"%", 1}}, "write a percentage, such as \"5%\"") / 100;
}

std::string format_size(std::int64_t bytes) { return record::size_text(bytes).data(); }

}  // namespace peakgate
