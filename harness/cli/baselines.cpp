#include "cli/baselines.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "analysis/figures/profile.h"
#include "analysis/gate/coverage.h"
#include "analysis/sentences.h"
#include "export/phrases.h"
#include "storage/baseline_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

/// Recording again is the remedy for a damaged baseline, so only a later release's is refused.
std::optional<Baseline> read_old_baseline(const std::filesystem::path& path,
                                          std::vector<Remark>& notes) {
  try {
    return read_baseline(path);
  } catch (const NewerFormatError&) {
    throw;
  } catch (const InputError& error) {
    notes.push_back(say::kReplacedDamaged(error.what()));
    return std::nullopt;
  }
}

Baseline baseline_from(const std::vector<RunResult>& runs) {
  std::vector<std::vector<Profile>> profiles;
  std::vector<std::vector<Profile>> trees;
  for (const RunResult& run : runs) {
    profiles.emplace_back();
    for (const ProcessReport& process : run.processes)
      profiles.back().push_back(with_cuda_numbered_from_zero(process.profile));
    trees.push_back(run.trees);
  }
  Baseline baseline = runs.back().as_baseline();
  baseline.processes = merge_runs(profiles);
  baseline.trees = merge_runs(trees);
  return baseline;
}

/// Empty if all the repeats trained, or none did.
Remark disagreement_on_training(const std::vector<RunResult>& runs) {
  const auto [least, most] = std::ranges::minmax_element(runs, {}, &RunResult::training_steps);
  if (!is_hardly_any(least->training_steps(), most->training_steps())) return {};
  const bool stopped_early = least->training_steps() * 4 >= most->training_steps();
  if (stopped_early) return {};
  return say::kRepeatsDisagree(most - runs.begin() + 1, count_of(most->training_steps(), "step"),
                               least - runs.begin() + 1, least->training_steps());
}

/// The highest figure is kept, so that a run with a cold cache passes, and that should be known.
void warn_of_outlier(RunResult& run, const std::vector<RunResult>& runs, const Baseline& baseline) {
  for (const RunResult& other : runs) {
    for (const Comparison& gap : judge(other, baseline, {}).improvements) {
      if (!is_cause_pool(gap.pool) || -gap.rise() <= kWholeRunTolerance.floor) continue;
      run.warnings.push_back(
          say::kRunsDiffer(format_size(-gap.rise()), gap.pool, gap.process, gap.phase));
      return;
    }
  }
}

void note_what_is_accepted(RunResult& run, const Baseline& baseline, const Baseline& old,
                           const Tolerances& tolerances) {
  run.accepted = difference_between(old, baseline, tolerances);
  const Judgement by_old = judge(run, old, tolerances);
  if (by_old.has_hardly_trained)
    run.warnings.push_back(say::kBesideOldBaseline(by_old.reason.text));
  for (const Comparison& growth : by_old.regressions) {
    if (growth.measure != Measure::kGrowth) continue;
    run.warnings.push_back(say::kAcceptsGrowth(name_of(growth.shape),
                                               labelled(growth.pool, run.device), growth.process,
                                               amount(growth, growth.measured), growth.phase));
  }
}

/// If it fails, the result is still written, so that the runs are not lost.
bool save(const Baseline& baseline, const std::filesystem::path& path, RunResult& run) {
  try {
    write_baseline(path, baseline);
    run.notes.push_back(say::kWritten(path.string()));
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
    run.is_unsaved = true;
    run.accepted.reset();
    run.warnings.clear();
    run.judgement = {.reason = say::kUnsaved(error.what())};
    run.notes = {say::kUpdateFromResult()};
  }
  return !run.is_unsaved;
}

}  // namespace

std::optional<Baseline> baseline_on(const std::string& device, const Job& job) {
  const std::filesystem::path path = baseline_path(job.baselines, device, job.name);
  std::optional<Baseline> baseline = read_baseline(path);
  if (baseline && is_virtual(baseline->device) != is_virtual(device)) {
    throw InputError(fmt::format(
        "{}: was recorded on {}, so it cannot judge a run on {}; record it there with `update`",
        path.string(), printable(baseline->device), device));
  }
  return baseline;
}

void judge_against_baseline(RunResult& run, const Job& job) {
  if (const std::optional<Baseline> baseline = baseline_on(run.device, job)) {
    apply_baseline(run, *baseline, job.tolerances);
    if (run.judgement.has_hardly_trained) run.to_record.clear();
  } else if (run.was_measured && run.missing_ranks().empty()) {
    run.judgement.reason =
        say::kNoBaseline(baseline_path(job.baselines, run.device, run.name).string());
  }
}

bool may_be_noise(const RunResult& run) {
  const auto is_near_noise = [&](const Comparison& one) {
    return may_be_chance(one, run.ranks.has_value());
  };
  return run.was_measured && run.judgement.verdict == Verdict::kRegression &&
         std::ranges::all_of(run.judgement.regressions, is_near_noise);
}

void refuse_newer_baseline(const Job& job) {
  std::vector<Remark> unused;
  read_old_baseline(baseline_path(job.baselines, job.device, job.name), unused);
}

RunResult record_baseline(const std::vector<RunResult>& runs, const Job& job) {
  RunResult run = runs.back();
  if (run.was_measured && run.missing_ranks().empty())
    run.judgement = {.reason = disagreement_on_training(runs)};
  if (!run.was_measured || !run.judgement.reason.empty()) {
    run.notes.push_back(say::kNotWritten());
    return run;
  }
  const std::filesystem::path path = baseline_path(job.baselines, run.device, run.name);
  const std::optional<Baseline> old = read_old_baseline(path, run.notes);
  Baseline baseline = baseline_from(runs);
  if (old) keep_old_where_only_noise_differs(baseline, *old, job.tolerances);
  if (old) note_what_is_accepted(run, baseline, *old, job.tolerances);
  if (runs.size() > 1) warn_of_outlier(run, runs, baseline);
  const bool must_write = baseline != old || read_json_file(path).has_secrets;
  if (must_write && !save(baseline, path, run)) return run;
  if (job.variant != kFixedVariant) run.notes.push_back(say::kOtherVariant(job.variant));
  run.judgement = {.verdict = Verdict::kPass,
                   .epoch_peaks = judge(run, baseline, job.tolerances).epoch_peaks};
  return run;
}

}  // namespace peakgate
