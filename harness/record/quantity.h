// Reads a number with a unit, as people type it. It allocates nothing and heeds no locale, so the
// probe can read the sizes in pytest's markers just as the program reads its options.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

namespace peakgate::record {

struct Unit {
  std::string_view name;  // In lower case.
  double factor;
};

struct Quantity {
  double value = 0;
  std::array<char, 128> problem{};  // Empty if the text was read.

  /// The probe has no library of mathematics.
  [[nodiscard]] std::int64_t rounded() const {
    return (static_cast<std::int64_t>(value * 2) + 1) / 2;
  }
};

namespace detail {

inline std::string_view trimmed(std::string_view text) {
  // A size that is pasted from a page often has a no-break or a thin space before its unit.
  for (const std::string_view space : {"\u00a0", "\u2009", "\u202f"}) {
    if (text.starts_with(space)) text.remove_prefix(space.size());
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  text.remove_suffix(text.size() - (text.find_last_not_of(" \t") + 1));
  return text;
}

inline Quantity refused(const char* cause, const char* advice = "") {
  Quantity none;
  std::snprintf(none.problem.data(), none.problem.size(), "%s%s", cause, advice);
  return none;
}

}  // namespace detail

/// `advice` names the units, for a text that has none of them.
inline Quantity read_quantity(std::string_view text, std::span<const Unit> units,
                              const char* advice) {
  using detail::refused;
  constexpr double kLargest = 0x1p53;  // Doubles hold every whole number up to here.
  text = detail::trimmed(text);
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  double digits = 0;
  double scale = 0;  // Ten to the number of decimals, once the point has come.
  bool has_digit = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '.' && scale == 0) {
      scale = 1;
      continue;
    }
    if (text[0] < '0' || text[0] > '9') break;
    has_digit = true;
    if (scale > kLargest) continue;
    digits = (digits * 10) + (text[0] - '0');
    scale *= 10;
  }
  if (!has_digit) return refused("it does not start with a number; ", advice);
  if (is_negative) return refused("it is negative");

  text = detail::trimmed(text);
  if (text.starts_with(',')) return refused("a comma is ambiguous; write 1500 or 1.5");
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& one) { return std::ranges::equal(text, one.name, {}, lower); });
  if (unit == units.end())
    return refused(text.empty() ? "it has no unit; " : "unknown unit; ", advice);
  const double value = digits / std::max(scale, 1.0) * unit->factor;
  return value > kLargest ? refused("it is too large") : Quantity{value};
}

/// In bytes. support/units.h has the units' meanings.
inline Quantity read_size(std::string_view text) {
  static constexpr auto kUnits = std::to_array<Unit>({{"", 1},
                                                      {"b", 1},
                                                      {"k", 0x1p10},
                                                      {"ki", 0x1p10},
                                                      {"kib", 0x1p10},
                                                      {"kb", 1e3},
                                                      {"m", 0x1p20},
                                                      {"mi", 0x1p20},
                                                      {"mib", 0x1p20},
                                                      {"mb", 1e6},
                                                      {"g", 0x1p30},
                                                      {"gi", 0x1p30},
                                                      {"gib", 0x1p30},
                                                      {"gb", 1e9},
                                                      {"t", 0x1p40},
                                                      {"ti", 0x1p40},
                                                      {"tib", 0x1p40},
                                                      {"tb", 1e12}});
  const Quantity size =
      read_quantity(text, kUnits, "use bytes, or K, M, G, T, KiB, MiB, GiB, TiB, kB, MB, GB, TB");
  const bool is_in_bytes = text.find_first_of("kKmMgGtT") == std::string_view::npos;
  if (size.problem[0] == '\0' && is_in_bytes && text.find('.') != std::string_view::npos)
    return detail::refused("bytes are whole; add a unit, as in 1.5GiB");
  return size;
}

}  // namespace peakgate::record
