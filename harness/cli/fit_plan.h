// From the options of `fit` to its searches.
#pragma once

#include <vector>

#include "analysis/fit/fit.h"
#include "cli/plan.h"

namespace peakgate {

class FitPlan {
 public:
  /// Throws InputError for all that is wrong with any search, before one begins.
  explicit FitPlan(const Options& options);

  /// With a search for each card and each choice from the lists, and no trials.
  [[nodiscard]] const Fit& start() const { return start_; }

  /// It is named with its values, as in "train batch=24".
  [[nodiscard]] Job job_for(std::size_t search, std::int64_t value) const;

 private:
  Fit start_;
  std::vector<Options> options_;  // For each search.
};

}  // namespace peakgate
