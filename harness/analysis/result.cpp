#include "analysis/result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "analysis/advice.h"
#include "analysis/lives.h"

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

std::string RunResult::missing_ranks() const {
  constexpr std::size_t kMostListed = 8;
  if (!ranks || std::ssize(ranks->measured) == ranks->world_size) return "";
  std::vector<std::string> missing;
  for (int rank = 0; rank < ranks->world_size && missing.size() <= kMostListed; ++rank) {
    if (ranks->measured.contains(rank)) continue;
    missing.push_back(missing.size() < kMostListed ? std::to_string(rank) : "...");
  }
  return fmt::format(
      "{} of the job's {} ranks were measured, without rank {}; `join` needs every node's output",
      ranks->measured.size(), ranks->world_size, fmt::join(missing, ", "));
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
  if (std::ranges::any_of(runs, &RunResult::is_unsaved)) return 2;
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
                .has_python = measurement.has_python,
                .judgement = {.reason = completed ? measurement.blind_spot : measurement.reason},
                .notes = measurement.notes,
                .ranks = measurement.ranks,
                .unmeasured = measurement.unmeasured,
                .out_of_memory = measurement.out_of_memory,
                .environment = measurement.environment};
  if (run.outcome == Outcome::kOutOfMemory) run.judgement.verdict = Verdict::kRegression;
  std::vector<std::span<const Trace>> roles;
  for (auto rest = std::span(measurement.processes); !rest.empty();) {
    const auto others = std::ranges::find_if(
        rest, [&](const Trace& trace) { return trace.role.name != rest.front().role.name; });
    roles.emplace_back(rest.begin(), others);
    rest = {others, rest.end()};
  }
  const auto own_pages = [](const Trace& trace) {
    return trace.pools.contains("private") ? trace.pools.at("private").back().end : 0;
  };
  Bytes all_pages = 0;
  for (const auto lives : roles) all_pages += own_pages(lives.back());
  for (const auto lives : roles) {
    const Trace& trace = lives.front();
    const bool is_trainer = trace.role.duty == Duty::kTrainer;
    const ProcessReport& process =
        run.processes.emplace_back(is_trainer ? analyse(trace) : analyse_lives(lives));
    if (lives.size() > 1) continue;
    std::ranges::move(
        forecast(trace, process.shapes.findings, inputs, all_pages - own_pages(trace)),
        std::back_inserter(run.forecasts));
  }
  if (run.judgement.reason.empty()) run.judgement.reason = run.missing_ranks();
  advise(run);
  return run;
}

void apply_baseline(RunResult& run, const Baseline& baseline, const Tolerances& tolerances) {
  Judgement judgement = judge(run.processes, baseline, tolerances);
  if (!run.was_measured || !run.missing_ranks().empty()) {
    judgement.verdict = run.judgement.verdict;
    judgement.reason = run.judgement.reason;
    judgement.improvements.clear();
  }
  run.judgement = std::move(judgement);
  advise(run);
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
