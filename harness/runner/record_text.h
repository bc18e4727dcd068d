// A record's fields as text.
#pragma once

#include <array>
#include <cstring>
#include <string>

#include "record/layout.h"
#include "support/text.h"

namespace peakgate {

/// A text field of an entry.
template <std::size_t kSize>
std::string text_of(std::array<char, kSize> field) {
  return printable({field.data(), strnlen(field.data(), field.size())});
}

inline std::string pool_name(record::Slot slot, record::Accelerator accelerator) {
  std::array<char, 32> name{};
  record::write_pool_name(slot, accelerator, name.data(), name.size());
  return name.data();
}

}  // namespace peakgate
