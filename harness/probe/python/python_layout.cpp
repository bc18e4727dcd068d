#include "probe/python/python_layout.h"

#include <cstddef>
#include <cstring>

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

/// The characters of a str, each `width` bytes wide.
struct Characters {
  const char* data = nullptr;
  std::size_t count = 0;
  std::size_t width = 0;

  [[nodiscard]] std::uint32_t at(std::size_t index) const {
    std::uint32_t character = 0;
    std::memcpy(&character, data + (index * width), width);
    const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    return is_surrogate ? 0xfffd : character;
  }
};

Characters characters_of(const Layout& layout, const char* str) {
  constexpr unsigned kCompact = 0x20;
  constexpr unsigned kAscii = 0x40;
  const auto state = static_cast<unsigned char>(str[kStrState]);
  Characters characters{.width = (state >> 2U) & 7U};
  if (characters.width == 0 || characters.width > sizeof(std::uint32_t)) return {};
  std::memcpy(&characters.count, str + kLength, sizeof characters.count);
  if ((state & kCompact) == 0) {
    // An instance of a subclass keeps its characters elsewhere.
    std::memcpy(static_cast<void*>(&characters.data), str + layout.str.compact_header,
                sizeof characters.data);
  } else {
    characters.data =
        str + ((state & kAscii) != 0 ? layout.str.ascii_header : layout.str.compact_header);
  }
  return characters;
}

std::size_t encoded_size(std::uint32_t character) {
  if (character < 0x80) return 1;
  if (character < 0x800) return 2;
  return character < 0x10000 ? 3 : 4;
}

char* encode(std::uint32_t character, char* out) {
  const std::size_t size = encoded_size(character);
  for (std::size_t index = size - 1; index > 0; --index) {
    out[index] = static_cast<char>(0x80U | (character & 0x3fU));
    character >>= 6U;
  }
  const std::uint32_t size_marker = size == 1 ? 0 : 0xff00U >> size;
  out[0] = static_cast<char>(size_marker | character);
  return out + size;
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

void copy_as_utf8(const Layout& layout, const void* str, std::span<char> text) {
  const Characters characters = characters_of(layout, static_cast<const char*>(str));
  std::size_t first = characters.count;
  for (std::size_t used = 0; first > 0; --first) {
    used += encoded_size(characters.at(first - 1));
    if (used >= text.size()) break;
  }
  char* out = text.data();
  for (std::size_t index = first; index < characters.count; ++index) {
    out = encode(characters.at(index), out);
  }
  *out = '\0';
}

}  // namespace peakgate::probe::python_frames
