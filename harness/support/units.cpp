#include "support/units.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "record/quantity.h"
#include "record/size_text.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view kind, std::string_view cause) {
  throw InputError(fmt::format("'{}' is not a {}: {}", printable(text), kind, cause));
}

record::Quantity checked(std::string_view text, std::string_view kind,
                         const record::Quantity& read) {
  if (read.problem[0] != '\0') refuse(text, kind, read.problem.data());
  return read;
}

}  // namespace

std::int64_t parse_size(std::string_view text) {
  return checked(text, "size", record::read_size(text)).rounded();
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
  constexpr auto kUnits = std::to_array<record::Unit>(
      {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 3.6e6}});
  const double milliseconds =
      checked(text, "time", record::read_quantity(text, kUnits, "use seconds, or ms, s, m or h"))
          .value;
  constexpr double kTenYears = 3.2e11;  // Far inside what a clock in nanoseconds can add.
  if (milliseconds == 0) refuse(text, "time", "it is zero");
  if (milliseconds > kTenYears) refuse(text, "time", "it is too large");
  return std::chrono::milliseconds(std::llround(std::ceil(milliseconds)));
}

double parse_share(std::string_view text) {
  constexpr std::array kUnits{record::Unit{"%", 1}};
  const char* const advice = "write a percentage, such as \"5%\"";
  return checked(text, "share", record::read_quantity(text, kUnits, advice)).value / 100;
}

std::string format_size(std::int64_t bytes) { return record::size_text(bytes).data(); }

}  // namespace peakgate
