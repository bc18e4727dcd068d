#include <fmt/format.h>

#include <algorithm>

#include "cli/session.h"
#include "cli/verbs.h"
#include "storage/baseline_file.h"

namespace peakgate::verbs {
namespace {

RunResult measure_and_judge(Session& session, const Job& job, const std::string& why) {
  RunResult run = session.measure(job, why);
  const std::filesystem::path path = baseline_path(job.baselines, run.device, run.name);
  if (const std::optional<Baseline> baseline = read_baseline(path)) {
    apply_baseline(run, *baseline, job.tolerances);
  } else if (run.was_measured) {
    run.judgement.reason = "no baseline: " + path.string() + " is missing";
  }
  return run;
}

/// Tensor pools repeat to the byte, so a failure there needs no second opinion.
bool failed_only_in_noisy_pools(const RunResult& run) {
  return run.was_measured && run.judgement.verdict == Verdict::kRegression &&
         std::ranges::none_of(run.judgement.regressions, is_tensor_pool, &Comparison::pool);
}

RunResult judge_once(Session& session, const Job& job, const Options& options,
                     const std::string& why) {
  RunResult first = measure_and_judge(session, job, why);
  if (options.no_rerun || job.canary || !failed_only_in_noisy_pools(first)) return first;
  const std::string pool = first.judgement.regressions.front().pool;
  RunResult second = measure_and_judge(
      session, job, fmt::format("running again to confirm a failure in {}", pool));
  if (second.judgement.verdict == Verdict::kPass) {
    second.notes.push_back(fmt::format("a first run failed in {}, and this second did not", pool));
  }
  return second;
}

/// Every one of the repeats must pass.
RunResult judge_repeatedly(Session& session, const Job& job, const Options& options) {
  const int count = options.repeat.value_or(1);
  for (int number = 1;; ++number) {
    const std::string why = count == 1 ? "" : fmt::format("run {} of {}", number, count);
    RunResult run = judge_once(session, job, options, why);
    if (number == count || run.judgement.verdict != Verdict::kPass) return run;
  }
}

}  // namespace

int check(const Options& options) {
  Session session(Verb::kCheck, options);
  // A bad baseline is refused before anything has run.
  for (const Job& job : session.jobs()) {
    read_baseline(baseline_path(job.baselines, job.device, job.name));
  }
  return session.run([&](const Job& job) { return judge_repeatedly(session, job, options); });
}

}  // namespace peakgate::verbs
