#include <fmt/format.h>

#include "analysis/gate/collected_run.h"
#include "analysis/sentences.h"
#include "cli/baselines.h"
#include "cli/session.h"
#include "cli/verbs.h"

namespace peakgate::verbs {
namespace {

RunResult measure_and_judge(Session& session, const Job& job, const std::string& why) {
  RunResult run = session.measure(job, why);
  judge_against_baseline(run, job);
  // With no baseline, `update --from` may make one of this result.
  const bool is_in_doubt = run.has_baseline ? may_turn_on_garbage(run.judgement, run.processes)
                                            : may_misjudge_garbage(run.processes);
  if (run.was_measured && !job.canary && is_in_doubt) {
    session.tell_garbage_apart(job, std::span(&run, 1));
    judge_against_baseline(run, job);
  }
  return run;
}

RunResult judge_once(Session& session, const Job& job, const Options& options,
                     const std::string& why) {
  RunResult first = measure_and_judge(session, job, why);
  if (options.no_rerun || job.canary || !may_be_noise(first)) return first;
  const std::string pool = first.judgement.regressions.front().pool;
  RunResult second = measure_and_judge(
      session, job, fmt::format("running again to confirm a failure in {}", pool));
  if (second.was_measured && second.judgement.verdict == Verdict::kRegression) return second;
  const bool is_as_long = second.training_steps() * 10 >= first.training_steps() * 9;
  if (second.judgement.verdict != Verdict::kPass || !is_as_long) {
    const std::string& reason = second.judgement.reason.text;
    first.notes.push_back(say::kUnconfirmed(reason.empty() ? "it had fewer steps" : reason));
    return first;
  }
  second.forgiven = telling(first.judgement.regressions);
  return second;
}

/// Every one of the repeats must pass.
RunResult judge_repeatedly(Session& session, const Job& job, const Options& options) {
  const int count = job.repeat.value_or(1);
  std::vector<Comparison> forgiven;
  for (int number = 1;; ++number) {
    RunResult run = judge_once(session, job, options, run_label(number, count));
    forgiven.insert(forgiven.end(), run.forgiven.begin(), run.forgiven.end());
    run.forgiven = forgiven;
    if (number >= count || run.judgement.verdict != Verdict::kPass || !session.can_measure(job))
      return run;
  }
}

}  // namespace

int check(const Options& options) {
  Session session(Verb::kCheck, options);
  // A bad baseline is refused before anything has run.
  for (const Job& job : session.jobs()) baseline_on(job.device, job);
  return session.run([&](const Job& job) { return judge_repeatedly(session, job, options); });
}

}  // namespace peakgate::verbs
