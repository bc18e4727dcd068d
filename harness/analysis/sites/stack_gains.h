// What each stack gained from one moment to another.
#pragma once

#include <span>
#include <unordered_map>

#include "analysis/measurement.h"

namespace peakgate {

/// One pool's sites at one moment of a census.
struct Holdings {
  std::span<const SiteCount> counts;
  Bytes SiteCount::* figure = &SiteCount::now;
};

struct StackGain {
  Bytes early = 0;  // In blocks born before the first step ended.
  Bytes other = 0;
  Bytes passing = 0;  // What it holds at the later moment, above the last step's end.
  bool is_estimate = false;

  [[nodiscard]] Bytes bytes() const { return early + other; }
};

using StackGains = std::unordered_map<const Origin*, StackGain>;

/// Has every stack of either moment. `exact` is the whole pool's gain, by its counter.
StackGains stack_gains(const Holdings& later, const Holdings& earlier, Bytes exact);

}  // namespace peakgate
