#pragma once

#include <vector>

#include "analysis/finding.h"

namespace peakgate {

struct Shapes {
  /// Every leak and accumulation in the tensor pools and the heap, for the gate to compare.
  std::vector<Finding> growth;
  /// The slope of a Python heap in each phase, whatever its shape. A baseline accepts it.
  std::vector<Growth> drift;
  /// What is worth telling a person, causes first and then by size.
  std::vector<Finding> findings;
};

/// Finds the five shapes from the measurements alone.
Shapes find_shapes(const Trace& trace);

/// Puts tensor pools and `heap` before the pools that follow them, growth before facts, and large
/// before small.
void sort_findings(std::vector<Finding>& findings);

}  // namespace peakgate
