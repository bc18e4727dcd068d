#include <fmt/format.h>

#include "analysis/gate/collected_run.h"
#include "analysis/nodes.h"
#include "analysis/sentences.h"
#include "cli/baselines.h"
#include "cli/installation.h"
#include "cli/output_folder.h"
#include "cli/session.h"
#include "cli/verbs.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace fs = std::filesystem;
namespace {

RunResult read_node(const fs::path& file) {
  std::vector<RunResult> runs = read_result(file).runs;
  if (runs.size() != 1 || runs.front().command.empty()) {
    throw InputError(fmt::format("{}: is not the result of one command", file.string()));
  }
  return std::move(runs.front());
}

/// A leak that the program lets go of as it ends looks like garbage, and only a run that collects
/// could tell.
void withhold_pass_on_new_garbage(RunResult& run, const Job& job) {
  const std::optional<Baseline> baseline = baseline_on(run.device, job);
  if (!baseline || run.judgement.verdict != Verdict::kPass) return;
  if (const Comparison* growth = new_garbage(run.judgement, run.processes, *baseline)) {
    run.judgement.verdict = Verdict::kUnjudged;
    run.judgement.reason = say::kGarbageOrLeak(growth->process, format_size(growth->rise()));
  }
}

}  // namespace

int join(const Options& options) {
  std::vector<Node> nodes;
  std::vector<std::string> absent;
  for (const std::string& input : options.inputs) {
    const fs::path file = result_path(input);
    if (fs::exists(file)) {
      nodes.push_back({.source = file.string(), .run = read_node(file)});
    } else {
      absent.push_back(file.string());
    }
  }
  if (nodes.empty()) {
    if (fs::exists(options.out / kResultName)) const OutputFolder emptied(options.out);
    throw std::runtime_error(fmt::format("no node has left a result: {} is missing", absent[0]));
  }
  RunResult whole = join_nodes(std::move(nodes), absent);

  checked_name(whole.name);
  whole.to_record = {"join", "--update"};
  add_shared_arguments(whole.to_record, options);
  whole.to_record.insert(whole.to_record.end(), options.inputs.begin(), options.inputs.end());
  Session session(options.update ? Verb::kUpdate : Verb::kCheck, options,
                  {job_behind(whole, options, installation::load_suite(options))}, options.inputs);
  return session.run([&](const Job& job) {
    if (options.update) return record_baseline({whole}, job);
    judge_against_baseline(whole, job);
    withhold_pass_on_new_garbage(whole, job);
    if (may_be_noise(whole)) whole.notes.push_back(say::kConfirmOnNodes());
    return whole;
  });
}

}  // namespace peakgate::verbs
