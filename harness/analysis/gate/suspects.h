#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/gate/comparison.h"
#include "analysis/process_report.h"

namespace peakgate {

/// The findings that may be behind a rise in level.
class Suspects {
 public:
  /// `new_growth` is what has failed the gate as growth.
  Suspects(const ProcessReport& process, const std::vector<Finding>& new_growth);

  /// The likeliest shape that is large enough to account for the rise, and could reach its phase.
  [[nodiscard]] Shape behind(const Comparison& regression) const;

 private:
  struct Suspect {
    std::size_t rank = 0;  // Lower is likelier.
    Shape shape = Shape::kNone;
    Bytes bytes = 0;
  };

  void add(const Finding& finding);

  std::size_t count_ = 0;
  std::map<std::pair<std::string, std::string>, std::vector<Suspect>> by_pool_and_phase_;
  ByPool<std::vector<Suspect>> outlasting_;  // Each is larger than all the likelier ones.
};

}  // namespace peakgate
