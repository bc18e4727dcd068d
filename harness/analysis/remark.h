#pragma once

#include <string>

namespace peakgate {

/// A row of sentences.h, filled in. Logic goes by the key, and people by the text.
struct Remark {
  std::string key;
  std::string text;

  [[nodiscard]] bool empty() const { return text.empty(); }
  bool operator==(const Remark&) const = default;
};

}  // namespace peakgate
