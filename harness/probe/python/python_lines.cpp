#include "probe/python/python_lines.h"

#include <cstddef>

namespace peakgate::probe::python_frames {
namespace {

using Table = std::span<const std::uint8_t>;

/// Pairs of a distance in bytes and the change of line that takes effect there.
int line_in_steps(Table table, int line, int offset) {
  int start = 0;
  for (std::size_t at = 0; at + 1 < table.size(); at += 2) {
    start += table[at];
    if (start > offset) break;
    line += static_cast<std::int8_t>(table[at + 1]);
  }
  return line;
}

/// Pairs of a length in bytes and the change of line for that range.
int line_in_ranges(Table table, int line, int offset) {
  constexpr std::uint8_t kNoLine = 0x80;
  int end = 0;
  for (std::size_t at = 0; at + 1 < table.size() && end <= offset; at += 2) {
    end += table[at];
    if (table[at + 1] != kNoLine) line += static_cast<std::int8_t>(table[at + 1]);
  }
  return line;
}

/// Six bits a byte, lowest first, with bit 6 for "more"; the lowest bit of the whole is the sign.
int signed_varint(Table bytes) {
  std::uint32_t value = 0;
  for (std::size_t at = 0; at < bytes.size() && at < 5; ++at) {
    value |= (bytes[at] & 0x3fU) << (6 * at);
    if ((bytes[at] & 0x40U) == 0) break;
  }
  const auto magnitude = static_cast<int>(value >> 1);
  return (value & 1) != 0 ? -magnitude : magnitude;
}

/// Entries of any size. Only an entry's first byte has the top bit; it holds a form and a length.
int line_in_locations(Table table, int line, int offset) {
  constexpr int kFirstOneLineForm = 10;
  constexpr int kNoColumnsForm = 13;
  constexpr int kLongForm = 14;
  int end = 0;
  for (std::size_t at = 0; at < table.size() && end <= offset; ++at) {
    if ((table[at] & 0x80) == 0) continue;
    const int form = (table[at] >> 3) & 0xf;
    end += 2 * ((table[at] & 7) + 1);
    if (form == kNoColumnsForm || form == kLongForm) {
      line += signed_varint(table.subspan(at + 1));
    } else if (form >= kFirstOneLineForm && form < kNoColumnsForm) {
      line += form - kFirstOneLineForm;
    }
  }
  return line;
}

}  // namespace

int line_at(LineFormat format, Table table, int first_line, int offset) {
  switch (format) {
    case LineFormat::kSteps:
      return line_in_steps(table, first_line, offset);
    case LineFormat::kRanges:
      return line_in_ranges(table, first_line, offset);
    case LineFormat::kLocations:
      return line_in_locations(table, first_line, offset);
  }
  return first_line;
}

}  // namespace peakgate::probe::python_frames
