// Every rule, by its stage.
#pragma once

#include "analysis/detect/detect.h"
#include "analysis/excuse/excuse.h"
#include "analysis/gate/gate.h"

namespace peakgate {

struct Stage {
  const char* name;
  const char* text;
  std::vector<const Rule*> rules;
};

inline std::vector<Stage> stages() {
  std::vector<const Rule*> excuses;
  std::ranges::transform(kExcuses, std::back_inserter(excuses),
                         [](const Excuse* one) { return &one->rule; });
  excuses.push_back(&kFewLivesRule);
  return {
      {"detect",
       "These find shapes in the measurements alone.",
       {kDetectRules.begin(), kDetectRules.end()}},
      {"excuse", "These name what a healthy program can show too. None of them excuses a level.",
       excuses},
      {"gate", "These hold a run to its baseline. [The gate](gate.md) has the allowances.",
       gate_rules()}};
}

}  // namespace peakgate
