#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "probe/resident.h"

namespace peakgate::probe {

/// When a trial of `peakgate fit` has seen enough.
///
/// That is after a validation pass and the steps that follow it, which hold what it has left. Most
/// programs validate too seldom to wait for. So after a while the pass is due: Python's hooks bring
/// it forward where they can, and the trial ends a few steps later, with it or without.
class Trial {
 public:
  /// Takes the name of each phase that ends after training has begun.
  void note_phase(const char* name, std::int64_t steps) {
    if (has_validated_ ||
        (std::strstr(name, "val") == nullptr && std::strstr(name, "test") == nullptr))
      return;
    has_validated_ = true;
    end_ = std::max(kFewestSteps, steps + kStepsAfter);
  }

  bool is_over_after(std::int64_t steps) {
    const std::int64_t now = resident::monotonic_ns() / 1'000'000;
    if (steps == 1) start_ms_ = now;
    const bool has_waited = has_peers_ ? steps >= kStepsWithPeers
                                       : steps >= kMostSteps || now - start_ms_ >= kPatienceMs;
    if (end_ == 0 && steps >= kFewestSteps - kStepsAfter && has_waited) end_ = steps + kStepsAfter;
    return end_ != 0 && steps >= end_;
  }

  [[nodiscard]] bool has_validated() const { return has_validated_; }
  [[nodiscard]] bool is_validation_due() const { return end_ != 0 && !has_validated_; }

  /// The validation will come within so many steps more.
  void wait_longer(std::int64_t steps) { end_ += steps; }

  /// Ranks must all stop at one step, so they cannot go by the clock.
  void note_peers() { has_peers_ = true; }

 private:
  static constexpr std::int64_t kFewestSteps = 12;  // In which a leak can be told.
  static constexpr std::int64_t kStepsAfter = 2;
  static constexpr std::int64_t kMostSteps = 1000;
  static constexpr std::int64_t kStepsWithPeers = 32;
  static constexpr std::int64_t kPatienceMs = 5000;

  std::int64_t start_ms_ = 0;
  std::int64_t end_ = 0;
  bool has_validated_ = false;
  bool has_peers_ = false;
};

}  // namespace peakgate::probe
