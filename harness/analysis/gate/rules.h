// What the gate's rules take and give.
#pragma once

#include "analysis/gate/allowances.h"
#include "analysis/gate/gate.h"

namespace peakgate {

extern const Rule kLevelRule, kNewGrowthRule, kCoverageRule, kSecondRunRule;

struct LevelVerdicts {
  std::vector<Comparison> regressions;  // One of the whole run only where it adds to the others.
  ByPool<Comparison> improvements;      // The largest.
  std::vector<Comparison> epoch_peaks;  // Every fine one, passing or not.
};

/// `is_rank` says that the process has threads that communicate.
LevelVerdicts compare_levels(const Profile& run, const Profile& baseline, const Terms& terms,
                             bool is_rank);

struct GrowthVerdicts {
  std::vector<Comparison> regressions;
  std::vector<Finding> new_growth;   // Those behind the regressions.
  std::vector<Comparison> warnings;  // In a Python heap, and too slow to fail.
  std::vector<Comparison> garbage;   // What would be either, but seems only to await the collector.
  std::vector<Finding> excused;
  ByPool<Comparison> improvements;
};

GrowthVerdicts compare_growth(const ProcessReport& process, const Profile& baseline,
                              const Terms& terms);

/// A slope that is steeper than its baseline's.
struct NewGrowth {
  const Finding& finding;
  const Growth& accepted;
  const ProcessReport& process;
  const Profile& baseline;
  const Terms& terms;
  bool is_shorter;  // The run has fewer steps than the baseline.
};

/// An excuse that needs the baseline.
struct GrowthExcuse {
  Rule rule;
  bool (*applies)(const NewGrowth&);
};

extern const GrowthExcuse kPileOnLeak, kBriefDrift, kSameClimb;
inline constexpr std::array kGrowthExcuses{&kPileOnLeak, &kBriefDrift, &kSameClimb};

}  // namespace peakgate
