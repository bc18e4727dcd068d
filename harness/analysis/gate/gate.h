// The third stage. It holds a run to a baseline. A pass means that no process held notably more
// than it did there, which rests on the levels alone. Growth can only add failures.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/gate/baseline.h"
#include "analysis/gate/comparison.h"
#include "analysis/process_report.h"
#include "analysis/rule.h"

namespace peakgate {

enum class Verdict : std::uint8_t { kPass, kRegression, kUnjudged };

constexpr std::string_view name_of(Verdict verdict) {
  return std::array{"pass", "regression", "unjudged"}[static_cast<std::size_t>(verdict)];
}

/// What the gate needs of a run.
struct Evidence {
  const std::vector<ProcessReport>& processes;
  std::vector<Profile> trees;
  ByPool<std::string> unmeasured;
  bool is_complete = true;
  bool is_same_software = true;
};

struct Judgement {
  Verdict verdict = Verdict::kUnjudged;
  Remark reason;  // What could not be judged, even beside a regression.
  std::vector<Remark> notes;
  bool has_hardly_trained = false;
  std::vector<Comparison> regressions;   // Causes first, and then the largest excess.
  std::vector<Comparison> warnings;      // New growth that is too slow to fail.
  std::vector<Comparison> garbage;       // New growth that seems only to await the collector.
  std::vector<Finding> excused;          // New growth that a rule of the gate has let pass.
  std::vector<Comparison> improvements;  // The largest in each pool.
  std::map<std::string, ByPool<Composition>> expected_peaks;  // The baseline's, by role.
  std::vector<Comparison> epoch_peaks;                        // Every one, passing or not.
};

/// A regression stands whatever else is missing. Without one, a run passes only if it covers the
/// baseline's ground.
Judgement judge(const Evidence& run, Baseline baseline, const Tolerances& tolerances);

/// Whether chance could have caused it, so that a second run should confirm it.
bool may_be_chance(const Comparison& regression, bool has_ranks);

/// In the order in which they act.
std::vector<const Rule*> gate_rules();

/// One fault fails many epochs and phases. In each pool, the growth and one level say it all: the
/// highest of those that rose about as much as any.
std::vector<Comparison> telling(const std::vector<Comparison>& regressions);

}  // namespace peakgate
