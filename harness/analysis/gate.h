#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/baseline.h"
#include "analysis/comparison.h"
#include "analysis/process_report.h"

namespace peakgate {

enum class Verdict : std::uint8_t { kPass, kRegression, kUnjudged };

constexpr std::string_view name_of(Verdict verdict) {
  return std::array{"pass", "regression", "unjudged"}[static_cast<std::size_t>(verdict)];
}

/// What the gate needs of a run.
struct Evidence {
  const std::vector<ProcessReport>& processes;
  std::vector<Profile> trees;
  bool is_complete = true;
  bool is_same_software = true;
};

struct Judgement {
  Verdict verdict = Verdict::kUnjudged;
  std::string reason;  // What could not be judged, even beside a regression.
  bool has_hardly_trained = false;
  std::vector<Comparison> regressions;   // Causes first, and then the largest excess.
  std::vector<Comparison> warnings;      // New growth that is too slow to fail.
  std::vector<Comparison> garbage;       // New growth that seems only to await the collector.
  std::vector<Comparison> improvements;  // The largest in each pool.
  std::vector<Comparison> epoch_peaks;   // Every one, passing or not.
};

/// A regression stands whatever else is missing. Without one, a run passes only if it covers the
/// baseline's ground.
Judgement judge(const Evidence& run, Baseline baseline, const Tolerances& tolerances);

/// One fault fails many epochs and phases. In each pool, the growth and one level say it all: the
/// highest of those that rose about as much as any.
std::vector<Comparison> telling(const std::vector<Comparison>& regressions);

}  // namespace peakgate
