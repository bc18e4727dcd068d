#include "cli/baselines.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "analysis/cuda_numbering.h"
#include "export/phrases.h"
#include "storage/baseline_file.h"
#include "support/error.h"

namespace peakgate {
namespace {

/// Recording again is the remedy for a damaged baseline, so only a later release's is refused.
std::optional<Baseline> read_old_baseline(const std::filesystem::path& path,
                                          std::vector<std::string>& notes) {
  try {
    return read_baseline(path);
  } catch (const NewerFormatError&) {
    throw;
  } catch (const InputError& error) {
    notes.push_back(fmt::format("replaced a damaged baseline: {}", error.what()));
    return std::nullopt;
  }
}

Baseline baseline_from(const std::vector<RunResult>& runs) {
  std::vector<std::vector<Profile>> profiles;
  for (const RunResult& run : runs) {
    profiles.emplace_back();
    for (const ProcessReport& process : run.processes)
      profiles.back().push_back(with_cuda_numbered_from_zero(process.profile));
  }
  const RunResult& last = runs.back();
  return {.name = last.name,
          .device = last.device,
          .variant = last.variant,
          .environment = last.environment,
          .processes = merge_runs(profiles)};
}

void note_what_is_accepted(RunResult& run, const Baseline& baseline, const Baseline& old,
                           const Tolerances& tolerances) {
  run.accepted = difference_between(old.processes, baseline.processes, tolerances);
  for (const Comparison& growth : judge(run.processes, old, tolerances).regressions) {
    if (growth.measure != Measure::kGrowth) continue;
    run.warnings.push_back(fmt::format(
        "the baseline now accepts new growth: {} in {} of {}, {} in {}", name_of(growth.shape),
        labelled(growth.pool), growth.process, amount(growth, growth.measured), growth.phase));
  }
}

/// If it fails, the result is still written, so that the runs are not lost.
bool save(const Baseline& baseline, const std::filesystem::path& path, RunResult& run) {
  try {
    write_baseline(path, baseline);
    run.notes.push_back("wrote " + path.string());
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
    run.is_unsaved = true;
    run.accepted.reset();
    run.warnings.clear();
    run.judgement = {.reason = error.what()};
    run.notes = {"`update --from` can take the figures from this result"};
  }
  return !run.is_unsaved;
}

}  // namespace

std::optional<Baseline> baseline_on(const std::string& device, const Job& job) {
  return read_baseline(baseline_path(job.baselines, device, job.name));
}

void judge_against_baseline(RunResult& run, const Job& job) {
  if (const std::optional<Baseline> baseline = baseline_on(run.device, job)) {
    apply_baseline(run, *baseline, job.tolerances);
  } else if (run.was_measured && run.missing_ranks().empty()) {
    run.judgement.reason = fmt::format("no baseline: {} is missing",
                                       baseline_path(job.baselines, run.device, run.name).string());
  }
}

bool may_be_noise(const RunResult& run) {
  return run.was_measured && run.judgement.verdict == Verdict::kRegression &&
         std::ranges::none_of(run.judgement.regressions, [&](const Comparison& regression) {
           return is_tensor_pool(regression.pool) &&
                  (!run.ranks || regression.measure == Measure::kGrowth);
         });
}

void refuse_newer_baseline(const Job& job) {
  std::vector<std::string> unused;
  read_old_baseline(baseline_path(job.baselines, job.device, job.name), unused);
}

RunResult record_baseline(const std::vector<RunResult>& runs, const Job& job) {
  RunResult run = runs.back();
  if (!run.was_measured || !run.missing_ranks().empty()) {
    run.notes.emplace_back("no baseline was written");
    return run;
  }
  const std::filesystem::path path = baseline_path(job.baselines, run.device, run.name);
  const std::optional<Baseline> old = read_old_baseline(path, run.notes);
  Baseline baseline = baseline_from(runs);
  if (old) keep_old_where_only_noise_differs(baseline, *old, job.tolerances);
  if (old) note_what_is_accepted(run, baseline, *old, job.tolerances);
  if (baseline != old && !save(baseline, path, run)) return run;
  if (job.variant != kFixedVariant) {
    run.notes.push_back(fmt::format("every variant is now judged against '{}'", job.variant));
  }
  run.judgement = {.verdict = Verdict::kPass,
                   .epoch_peaks = judge(run.processes, baseline, job.tolerances).epoch_peaks};
  return run;
}

}  // namespace peakgate
