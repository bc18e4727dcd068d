#include "probe/python/python_text.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace peakgate::probe::python_frames {
namespace {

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
