// What differs between two sets of gated figures, in either direction.
#pragma once

#include <string>
#include <vector>

#include "analysis/gate/gate.h"

namespace peakgate {

struct Difference {
  /// The sites of one pool, where its level changed most.
  struct Sites {
    Comparison at;
    std::vector<Site> sites;  // From the largest gain to the largest loss.
  };

  struct Peak {
    std::string process;
    std::string pool;
    Composition before;
    Composition after;
  };

  std::vector<Peak> peaks;             // Those whose size has changed.
  std::vector<std::string> structure;  // What only one side has, in words.
  std::vector<Comparison> figures;     // The first side's is `baseline`. By pool, phase and epoch.
  std::vector<Sites> sites;

  [[nodiscard]] bool is_empty() const { return structure.empty() && figures.empty(); }
};

/// Any change in a tensor pool counts. In the others, only one past the allowance does.
Difference difference_between(const Baseline& before, const Baseline& after,
                              const Tolerances& tolerances);

}  // namespace peakgate
