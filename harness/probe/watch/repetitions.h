#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "record/layout.h"

namespace peakgate::probe {

/// Tells whether a pool grows as a block of code is repeated, from a reading after each repetition:
/// `kept` is what is still live of all that the repetitions allocated, and `level` the pool's own.
class Repetitions {
 public:
  void add_warm_up(record::Amount kept, std::int64_t level) {
    most_in_warm_up_ = {.bytes = std::max(most_in_warm_up_.bytes, kept.bytes),
                        .blocks = std::max(most_in_warm_up_.blocks, kept.blocks)};
    last_ = start_ = {kept, level};
  }

  void add(record::Amount kept, std::int64_t level) {
    least_rise_ = std::min(least_rise_, kept.bytes - last_.kept.bytes);
    stays_above_warm_up_ &= kept.bytes > most_in_warm_up_.bytes;
    last_ = {kept, level};
    ++count_;
  }

  /// The bytes gained since the warm-up, or 0 if they are no more than its ups and downs.
  [[nodiscard]] std::int64_t growth() const {
    const bool ends_above_warm_up =
        last_.kept.bytes > most_in_warm_up_.bytes && last_.kept.blocks > most_in_warm_up_.blocks;
    const bool climbs = least_rise_ >= 0 || ends_above_warm_up || stays_above_warm_up_;
    if (count_ == 0 || !climbs) return 0;
    // An older table that is rebuilt once is no gain. A steady rise is, whatever else is freed.
    const std::int64_t gain =
        std::min(last_.kept.bytes - start_.kept.bytes, last_.level - start_.level);
    return std::max({gain, least_rise_ * count_, std::int64_t{0}});
  }

 private:
  struct Reading {
    record::Amount kept;
    std::int64_t level = 0;
  };

  record::Amount most_in_warm_up_;
  Reading start_;
  Reading last_;
  std::int64_t least_rise_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t count_ = 0;
  bool stays_above_warm_up_ = true;
};

}  // namespace peakgate::probe
