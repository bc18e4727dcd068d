#pragma once

#include <span>

#include "analysis/peak/composition.h"

namespace peakgate {

struct LiveTensor {
  const StepTensor* tensor;
  Nature nature;
  std::string module;  // As in ModuleShare.
};

/// The remedy that could save most, with that amount; none if it is small, or there is no sure one.
Remark advice_on_peak(const Composition& peak, std::span<const LiveTensor> live);

}  // namespace peakgate
