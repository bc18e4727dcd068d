#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "record/layout.h"

namespace peakgate::probe {

/// What the recent steps have allocated in tensors. Unlike time, that is the same in every run.
class UsualWork {
 public:
  /// Whether `work` is over three times the most of any recent step, in bytes or in number.
  /// Otherwise it becomes one of them. So does the second in a row: the steps have grown.
  bool is_far_exceeded_by(record::Amount work) {
    constexpr std::int64_t kFactor = 3;
    constexpr std::int64_t kFewestKnown = 3;
    constexpr std::int64_t kDenseSteps = 2048;
    const auto exceeds = [&](std::int64_t record::Amount::* measure) {
      return work.*measure > kFactor * (std::ranges::max(recent_, {}, measure).*measure);
    };
    const std::int64_t pause = ++steps_ - last_unusual_step_;
    if (usual_steps_ < kFewestKnown || pause == 1 ||
        !(exceeds(&record::Amount::bytes) || exceeds(&record::Amount::blocks))) {
      recent_[usual_steps_++ % recent_.size()] = work;
      return false;
    }
    // Ever fewer are set apart in a long run, or they alone would fill the record.
    if (pause < steps_ / kDenseSteps) return false;
    last_unusual_step_ = steps_;
    return true;
  }

 private:
  std::array<record::Amount, 32> recent_{};
  std::int64_t steps_ = 0;
  std::int64_t usual_steps_ = 0;
  std::int64_t last_unusual_step_ = 0;
};

}  // namespace peakgate::probe
