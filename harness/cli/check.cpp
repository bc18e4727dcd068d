#include <fmt/format.h>

#include "cli/baselines.h"
#include "cli/session.h"
#include "cli/verbs.h"

namespace peakgate::verbs {
namespace {

/// A baseline that names no Python has none of its steps or objects, and a run is measured alike.
Job as_for_baseline_on(const std::string& device, Job job) {
  const std::optional<Baseline> baseline = baseline_on(device, job);
  if (baseline && !baseline->environment.contains("python")) job.program.python_package.clear();
  return job;
}

RunResult measure_and_judge(Session& session, const Job& job, const std::string& why) {
  const Job guessed = as_for_baseline_on(job.device, job);
  RunResult run = session.measure(guessed, why);
  const Job known = as_for_baseline_on(run.device, job);
  if (run.has_python && known.program.python_package != guessed.program.python_package) {
    run = session.measure(known, "running again, measured as this device's baseline was");
  }
  judge_against_baseline(run, job);
  return run;
}

RunResult judge_once(Session& session, const Job& job, const Options& options,
                     const std::string& why) {
  RunResult first = measure_and_judge(session, job, why);
  if (options.no_rerun || job.canary || !may_be_noise(first)) return first;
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
  const int count = job.repeat.value_or(1);
  for (int number = 1;; ++number) {
    RunResult run = judge_once(session, job, options, run_label(number, count));
    if (number == count || run.judgement.verdict != Verdict::kPass) return run;
  }
}

}  // namespace

int check(const Options& options) {
  Session session(Verb::kCheck, options, plan(options));
  // A bad baseline is refused before anything has run.
  for (const Job& job : session.jobs()) baseline_on(job.device, job);
  return session.run([&](const Job& job) { return judge_repeatedly(session, job, options); });
}

}  // namespace peakgate::verbs
