#include "analysis/result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "analysis/advice.h"
#include "analysis/figures/tree.h"
#include "analysis/out_of_memory.h"
#include "analysis/sentences.h"

namespace peakgate {

std::vector<Finding> RunResult::findings() const {
  std::vector<Finding> all;
  for (const ProcessReport& process : processes) {
    all.insert(all.end(), process.shapes.findings.begin(), process.shapes.findings.end());
  }
  sort_findings(all);
  return all;
}

std::vector<Finding> RunResult::excused() const {
  std::vector<Finding> all = judgement.excused;
  for (const ProcessReport& process : processes)
    std::ranges::copy(process.shapes.excused, std::back_inserter(all));
  sort_findings(all);
  return all;
}

const ByPool<Composition>& RunResult::expected_peaks_of(const ProcessReport& process) const {
  static const ByPool<Composition> none;
  const auto found = judgement.expected_peaks.find(process.role());
  return found == judgement.expected_peaks.end() ? none : found->second;
}

bool RunResult::is_simulated() const {
  return peakgate::is_simulated(device) || is_virtual(device) ||
         std::ranges::any_of(processes, [](const auto& p) { return p.start.contains(kSimPool); });
}

bool RunResult::lacks_headroom() const { return judgement.reason.key == say::kTooLittleRoom.key; }

std::int64_t RunResult::training_steps() const {
  if (processes.empty() || processes.front().profile.epochs.empty()) return 0;
  const Epochs& epochs = processes.front().profile.epochs;
  // In a loop with no loader and no marks, set-up lasts until the first step has ended.
  const PhaseSummary* setup = epochs.front().find_phase(kSetupPhase);
  return main_steps(epochs).second + (setup == nullptr ? 0 : setup->steps);
}

void RunResult::forget_comparisons() {
  judgement = {.verdict = judgement.verdict, .reason = judgement.reason};
  has_baseline = false;
  if (room) room->needed_before.reset();
  to_record.clear();
  to_reproduce.clear();
  forgiven.clear();
  environment_changes.clear();
  notes.clear();
}

Baseline RunResult::as_baseline() const {
  Baseline baseline{.name = name,
                    .device = device,
                    .variant = variant,
                    .environment = environment,
                    .packages = packages,
                    .trees = trees};
  for (const Pool& pool : pool_table()) baseline.families.insert(pool.name);
  if (!batch.empty()) baseline.workload["batch"] = batch;
  if (!command.empty()) baseline.workload["command"] = portable_command(command);
  std::ranges::transform(processes, std::back_inserter(baseline.processes),
                         &ProcessReport::profile);
  return baseline;
}

Remark RunResult::missing_ranks() const {
  constexpr std::size_t kMostListed = 8;
  if (!ranks || std::ssize(ranks->measured) == ranks->world_size) return {};
  std::vector<std::string> missing;
  for (int rank = 0; rank < ranks->world_size && missing.size() <= kMostListed; ++rank) {
    if (ranks->measured.contains(rank)) continue;
    missing.push_back(missing.size() < kMostListed ? std::to_string(rank) : "...");
  }
  return say::kNoRanks(ranks->measured.size(), ranks->world_size, fmt::join(missing, ", "));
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
  if (fit && std::ranges::any_of(fit->searches, &Search::failure)) return 3;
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
                .is_garbled = measurement.is_garbled,
                .has_python = measurement.has_python,
                .judgement = {.reason = completed ? measurement.blind_spot : measurement.reason},
                .notes = measurement.notes,
                .ranks = measurement.ranks,
                .unmeasured = measurement.unmeasured,
                .out_of_memory = measurement.out_of_memory,
                .virtual_run = measurement.virtual_run,
                .environment = measurement.environment,
                .packages = measurement.packages,
                .batch = measurement.batch};
  if (!measurement.processes.empty()) run.trees = {tree_of(measurement)};
  for (OutOfMemoryEvent& event : run.out_of_memory) account_for(event, measurement);
  for (const auto& [pool, gpu] : measurement.gpus) {
    if (gpu.context) run.contexts[pool] = *gpu.context;
  }
  if (run.outcome == Outcome::kOutOfMemory) run.judgement.verdict = Verdict::kRegression;
  std::vector<std::span<const Trace>> roles;
  for (auto rest = std::span(measurement.processes); !rest.empty();) {
    const auto others = std::ranges::find_if(
        rest, [&](const Trace& trace) { return trace.role.name != rest.front().role.name; });
    roles.emplace_back(rest.begin(), others);
    rest = {others, rest.end()};
  }
  const auto own_pages = [](const Trace& trace) {
    return trace.pools.contains(kPrivatePool) ? trace.pools.at(kPrivatePool).back().end : 0;
  };
  Bytes all_pages = 0;
  for (const auto lives : roles) all_pages += own_pages(lives.back());
  for (const auto lives : roles) {
    const Trace& trace = lives.front();
    const bool is_trainer = trace.role.duty == Duty::kTrainer;
    const ProcessReport& process =
        run.processes.emplace_back(is_trainer ? analyse(trace) : analyse_lives(lives));
    if (lives.size() > 1 || process.profile.epochs.empty()) continue;
    std::ranges::move(
        forecast(trace, process.shapes.findings, inputs, all_pages - own_pages(trace)),
        std::back_inserter(run.forecasts));
  }
  for (const ProcessReport& process : run.processes) {
    for (Room& room : rooms_of(process.profile)) {
      if (!inputs.devices.contains(room.pool)) continue;
      room.capacity = inputs.devices.at(room.pool).bytes;
      if (!run.room || room.free_share(room.needed) < run.room->free_share(run.room->needed))
        run.room = room;
    }
  }
  if (run.judgement.reason.empty()) run.judgement.reason = run.missing_ranks();
  advise(run);
  return run;
}

Judgement judge(const RunResult& run, const Baseline& baseline, const Tolerances& tolerances) {
  return judge({.processes = run.processes,
                .trees = run.trees,
                .unmeasured = run.unmeasured,
                .is_complete = run.outcome == Outcome::kCompleted,
                .is_same_software = is_same_software(
                    baseline, {.environment = run.environment, .packages = run.packages})},
               baseline, tolerances);
}

void apply_baseline(RunResult& run, const Baseline& baseline, const Tolerances& tolerances) {
  Judgement judgement = judge(run, baseline, tolerances);
  if (run.is_garbled) judgement = {.epoch_peaks = std::move(judgement.epoch_peaks)};
  if (!run.was_measured || !run.missing_ranks().empty()) {
    const bool has_failed = !judgement.regressions.empty() || run.outcome == Outcome::kOutOfMemory;
    judgement.verdict = has_failed ? Verdict::kRegression : Verdict::kUnjudged;
    judgement.reason = run.judgement.reason;
    judgement.improvements.clear();
    if (!run.was_measured) judgement.notes.clear();
  }
  run.judgement = std::move(judgement);
  run.has_baseline = true;
  for (const Profile& profile : baseline.processes) {
    for (const Room& old : rooms_of(profile)) {
      if (run.room)
        run.room->needed_before = std::max(run.room->needed_before.value_or(0), old.needed);
    }
  }
  advise(run);
  if (run.processes.empty()) return;
  Baseline own = run.as_baseline();
  if (!run.was_measured) own.processes.clear();  // Its counts say only how far it got.
  run.environment_changes = changes_between(baseline, own);
}

}  // namespace peakgate
