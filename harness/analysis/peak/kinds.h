// What each tensor of a peak step is. docs/peaks.md has the definitions.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/peak/peak_step.h"

namespace peakgate {

/// From the longest-lived to the shortest, as a timeline stacks them.
enum class Kind : std::uint8_t {
  kParameters,
  kBuffers,
  kOptimizer,
  kOther,
  kInputs,
  kGradients,
  kActivations,
  kTemporaries,
};

inline constexpr std::array kKindNames{"parameters", "buffers",   "optimizer",   "other",
                                       "inputs",     "gradients", "activations", "temporaries"};

constexpr const char* name_of(Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

struct Nature {
  Kind kind = Kind::kOther;
  bool is_in_optimizer = false;  // It was made there, whatever it is.
  bool is_cache = false;         // Of a decoder's keys and values.
  bool is_workspace = false;     // A library's, and so no module's.
  bool is_in_setup = false;      // A module made it as it was built or moved.
};

/// One for each of the step's tensors.
std::vector<Nature> natures_in(const PeakStep& step, const std::string& pool);

}  // namespace peakgate
