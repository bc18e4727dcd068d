#include <algorithm>

#include "analysis/gate/collected_run.h"
#include "cli/baselines.h"
#include "cli/cards.h"
#include "cli/installation.h"
#include "cli/session.h"
#include "cli/verbs.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate::verbs {
namespace {

constexpr int kDefaultRuns = 3;

bool is_selected(const RunResult& run, const Options& options) {
  const std::string variant = options.variants.empty() ? kFixedVariant : options.variants.front();
  return !run.canary && run.variant == variant && options.picks(run.name, run.device);
}

/// Runs of one name and device, from several results, are the repeats of one baseline.
int update_from_results(const Options& options) {
  if (!options.command.empty() || options.variants.size() > 1) {
    throw InputError("--from takes no command, and at most one --variant");
  }
  const std::optional<ChosenGpu> chosen = choose_gpu(options.virtual_gpu, {});
  const auto is_on_chosen_gpu = [&](const RunResult& run) {
    if (chosen) return run.device == chosen->baseline_key;
    return !options.virtual_gpu.model || !is_virtual(run.device);
  };
  std::map<std::pair<std::string, std::string>, std::vector<RunResult>> repeats;
  for (const std::string& input : options.from) {
    const std::filesystem::path file = result_path(input);
    bool has_any = false;
    for (RunResult& run : read_result(file).runs) {
      if (!is_selected(run, options) || !is_on_chosen_gpu(run)) continue;
      has_any = true;
      repeats[{checked_name(run.name), run.device}].push_back(std::move(run));
    }
    if (!has_any) throw InputError(file.string() + ": has no run of that name, variant and device");
  }
  const Suite suite = installation::load_suite(options);
  std::vector<Job> jobs;
  for (auto& [key, runs] : repeats) {
    std::ranges::stable_sort(runs, {}, [](const RunResult& run) { return !run.was_measured; });
    jobs.push_back(job_behind(runs.front(), options, suite));
    refuse_newer_baseline(jobs.back());
  }
  return Session(Verb::kUpdate, options, std::move(jobs), options.from).run([&](const Job& job) {
    std::vector<RunResult>& runs = repeats[{job.name, job.device}];
    runs.back().forget_comparisons();
    return record_baseline(runs, job);
  });
}

}  // namespace

int update(const Options& options) {
  if (!options.from.empty()) return update_from_results(options);
  Session session(Verb::kUpdate, options);
  for (const Job& job : session.jobs()) refuse_newer_baseline(job);
  return session.run([&](const Job& job) {
    std::vector<RunResult> runs =
        session.measure_repeatedly(job, job.repeat.value_or(kDefaultRuns));
    if (runs.back().was_measured && may_misjudge_garbage(runs.back().processes))
      session.tell_garbage_apart(job, runs);
    return record_baseline(runs, job);
  });
}

}  // namespace peakgate::verbs
