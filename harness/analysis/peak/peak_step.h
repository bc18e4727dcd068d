// The tensors of the step in which a pool was highest, as the probe saw them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/site.h"

namespace peakgate {

struct StepTensor {
  enum class Stage : std::uint8_t {
    kOther,
    kForward,
    kBackward,
    kRecompute,  // A checkpoint's forward, inside backward.
  };
  /// What Python's hooks have found it to be.
  enum class Label : std::uint8_t { kNone, kParameter, kBuffer, kGradient, kOptimizer, kInput };

  std::int64_t bytes = 0;
  std::uint64_t address = 0;
  // The step's births and deaths are numbered from 1, and 0 is outside it.
  std::int64_t born = 0;
  std::int64_t died = 0;
  std::shared_ptr<const Origin> origin;
  std::shared_ptr<const Origin> forward;  // The same, but in backward, that of its forward.
  std::size_t module = 0;                 // Among the step's.
  Stage stage = Stage::kOther;
  Label label = Label::kNone;
  bool is_early = false;   // Born before the first step ended.
  bool has_graph = false;  // Autograd was recording.
  // What happened in all its life, which may be longer than the step.
  bool saw_forward = false;  // One began.
  bool saw_backward = false;
  bool outlived_backward = false;  // One ended.
  std::int64_t steps = 0;          // So many ended.
};

/// In a module's path, it comes before the number of a layer that is one of many alike.
inline constexpr char kRepeated = '#';

struct PeakStep {
  std::vector<StepTensor> tensors;
  std::vector<std::string> modules;  // Paths. The first is empty, for no module.
  bool has_backward = false;
};

}  // namespace peakgate
