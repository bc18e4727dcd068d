// A rule is one file in detect/, excuse/ or gate/. `peakgate rules` and docs/rules.md show its
// text.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace peakgate {

struct Threshold {
  std::int64_t value = 0;
  std::string_view reason;  // A sentence, with "{n}" or "{size}" where the value goes.
};

struct Rule {
  std::string_view name;
  std::string_view summary;  // One line.
  std::string_view text;
  std::span<const Threshold> thresholds;
};

}  // namespace peakgate
