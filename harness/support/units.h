// Quantities as people type and read them. The parsers throw InputError.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace peakgate {

/// A bare number is bytes; K, M, G, T and KiB... are binary; kB, MB, GB and TB are decimal. Case
/// does not matter, and a space may come before the unit. Zero is allowed.
std::int64_t parse_size(std::string_view text);

/// A size that is more than zero.
std::int64_t parse_limit(std::string_view text);

/// A whole number from 1 to `most`.
std::int64_t parse_count(std::string_view text, std::int64_t most);

/// parse_count as a parser of one argument, which gives the type of `most`.
template <typename Count>
auto count_up_to(Count most) {
  return [most](std::string_view text) { return static_cast<Count>(parse_count(text, most)); };
}

/// A bare number is seconds; the units are ms, s, m or min, and h. Must be more than zero.
std::chrono::milliseconds parse_duration(std::string_view text);

/// "5%" is 0.05. A bare number is refused, since "1" could mean either.
double parse_share(std::string_view text);

/// "512 B", "1.50 KiB", "32.0 MiB".
std::string format_size(std::int64_t bytes);

}  // namespace peakgate
