#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/baseline.h"
#include "analysis/process_report.h"

namespace peakgate {

enum class Verdict : std::uint8_t { kPass, kRegression, kUnjudged };

constexpr std::string_view name_of(Verdict verdict) {
  return std::array{"pass", "regression", "unjudged"}[static_cast<std::size_t>(verdict)];
}

/// One figure beside its baseline. Levels are absolute: for a pool that is judged above the start,
/// the baseline is moved to this run's start. Growth is in bytes a step.
struct Comparison {
  std::string pool;
  std::string process;
  int epoch = 0;
  std::string phase;
  Measure measure = Measure::kPeak;
  Shape shape = Shape::kNone;
  Bytes baseline = 0;
  Bytes measured = 0;
  Bytes allowed = 0;  // The highest figure that passes.
  Attribution cause;

  [[nodiscard]] Bytes excess() const { return measured - allowed; }
};

struct Judgement {
  Verdict verdict = Verdict::kUnjudged;
  std::string reason;
  std::vector<Comparison> regressions;   // Causes first, and then the largest excess.
  std::vector<Comparison> improvements;  // The largest in each pool.
  std::vector<Comparison> epoch_peaks;   // Every one, passing or not.
};

/// Never passes a run that lacks a process, epoch, phase, step or pool of the baseline's, or that
/// has a process or pool that the baseline lacks. Extra epochs are held to the baseline's last.
Judgement judge(const std::vector<ProcessReport>& processes, Baseline baseline,
                const Tolerances& tolerances);

}  // namespace peakgate
