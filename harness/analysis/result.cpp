#include "analysis/result.h"

#include <algorithm>

namespace peakgate {

std::vector<Finding> RunResult::findings() const {
  std::vector<Finding> all;
  for (const ProcessReport& process : processes) {
    all.insert(all.end(), process.shapes.findings.begin(), process.shapes.findings.end());
  }
  sort_findings(all);
  return all;
}

bool RunResult::is_simulated() const {
  return peakgate::is_simulated(device) ||
         std::ranges::any_of(processes, [](const auto& p) { return p.start.contains("sim:0"); });
}

Verdict Result::verdict() const {
  Verdict overall = runs.empty() ? Verdict::kUnjudged : Verdict::kPass;
  for (const RunResult& run : runs) {
    const Verdict own = run.judgement.verdict;
    if (own == Verdict::kRegression && !run.canary) return own;
    if (own != (run.canary ? Verdict::kRegression : Verdict::kPass)) overall = Verdict::kUnjudged;
  }
  return overall;
}

int Result::exit_code() const {
  const Verdict overall = verdict();
  if (overall == Verdict::kRegression) return 1;
  const bool is_complete_run =
      verb == Verb::kRun && !runs.empty() && std::ranges::all_of(runs, &RunResult::was_measured);
  return overall == Verdict::kPass || is_complete_run ? 0 : 3;
}

RunResult describe_run(const Measurement& measurement, const ForecastInputs& inputs) {
  const bool completed = measurement.outcome == Outcome::kCompleted;
  RunResult run{.outcome = measurement.outcome,
                .was_measured = completed && measurement.blind_spot.empty(),
                .judgement = {.reason = completed ? measurement.blind_spot : measurement.reason},
                .notes = measurement.notes,
                .unmeasured = measurement.unmeasured,
                .out_of_memory = measurement.out_of_memory,
                .environment = measurement.environment};
  if (run.outcome == Outcome::kOutOfMemory) run.judgement.verdict = Verdict::kRegression;
  const auto own_pages = [](const Trace& trace) {
    return trace.pools.contains("private") ? trace.pools.at("private").back().end : 0;
  };
  Bytes all_pages = 0;
  for (const Trace& trace : measurement.processes) all_pages += own_pages(trace);
  for (const Trace& trace : measurement.processes) {
    const ProcessReport& process = run.processes.emplace_back(analyse(trace));
    std::ranges::move(
        forecast(trace, process.shapes.findings, inputs, all_pages - own_pages(trace)),
        std::back_inserter(run.forecasts));
  }
  return run;
}

void apply_baseline(RunResult& run, const Baseline& baseline, const Tolerances& tolerances) {
  Judgement judgement = judge(run.processes, baseline, tolerances);
  if (!run.was_measured) {
    judgement.verdict = run.judgement.verdict;
    judgement.reason = run.judgement.reason;
    judgement.improvements.clear();
  }
  run.judgement = std::move(judgement);
  if (!run.processes.empty()) {
    run.environment_changes = changes_between(baseline.environment, run.environment);
  }
}

std::vector<EnvironmentChange> changes_between(const Environment& baseline,
                                               const Environment& measured) {
  std::map<std::string, EnvironmentChange> by_key;
  for (const auto& [key, value] : baseline) by_key[key].baseline = value;
  for (const auto& [key, value] : measured) by_key[key].measured = value;
  std::vector<EnvironmentChange> changes;
  for (const auto& [key, change] : by_key) {
    if (change.baseline != change.measured) {
      changes.push_back({.key = key, .baseline = change.baseline, .measured = change.measured});
    }
  }
  return changes;
}

}  // namespace peakgate
