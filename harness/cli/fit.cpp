#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>
#include <utility>

#include "cli/fit_plan.h"
#include "cli/installation.h"
#include "cli/job_run.h"
#include "cli/output_folder.h"
#include "cli/provenance.h"
#include "cli/trial_processes.h"
#include "cli/verbs.h"
#include "export/fit_text.h"
#include "export/phrases.h"
#include "record/proc_file.h"
#include "runner/host_capacity.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace peakgate::verbs {
namespace {

/// What all the trials together may take of this machine.
Bytes host_budget() {
  return host_capacity(record::ProcFile("/proc/meminfo").bytes("\nMemAvailable:")) / 10 * 9;
}

std::size_t core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// A trial's run, kept in case it decides the answer.
struct Kept {
  RunResult run;
  RecordedRun recorded;
  std::string output;
};

/// What is known of a search beside its trials.
struct Progress {
  std::optional<std::int64_t> running;
  bool must_be_alone =
      false;  // It failed beside another, perhaps over a port or the host's memory.
  std::map<Trial::End, Kept> latest;  // The latest of each end is the nearest to the edge.
};

class Searcher {
 public:
  Searcher(const Options& options, const FitPlan& plan, const OutputFolder& output)
      : options_(options), plan_(plan), output_(output) {}

  void search() {
    TrialProcesses processes;
    for (start_what_can(processes); processes.running() > 0; start_what_can(processes)) {
      TrialProcesses::Ended ended = processes.wait();
      take(std::move(ended), processes.was_interrupted());
    }
    for (Search& search : fit_.searches) {
      if (const auto value = next_value(search, fit_.range))
        search.trials.push_back({.value = *value, .reason = "peakgate was interrupted"});
    }
  }

  /// Its runs give the exit code: any that failed, and those that fit, or else those that do not.
  Result result(RecordingWriter& recording, std::string& output_of_failure) {
    using End = Trial::End;
    Result result{.fit = fit_};
    const auto any = [&](auto member) { return std::ranges::any_of(fit_.searches, member); };
    const bool nothing_fits = !any(&Search::largest) && !any(&Search::failure);
    for (const End end : {End::kFails, nothing_fits ? End::kRunsOut : End::kFits}) {
      for (Progress& progress : progress_) {
        if (!progress.latest.contains(end)) continue;
        Kept& kept = progress.latest.at(end);
        if (end == End::kFails && output_of_failure.empty()) output_of_failure = kept.output;
        recording.add(kept.recorded);
        result.runs.push_back(std::move(kept.run));
      }
    }
    return result;
  }

 private:
  [[nodiscard]] Job job_for(std::size_t key, std::int64_t value) const {
    Job job = plan_.job_for(key, value);
    const Search& search = fit_.searches[key];
    Limits& limits = job.program.limits;
    if (limits.memory) limits.memory = less_headroom(*limits.memory, fit_.headroom);
    if (!search.is_on_host && search.limit < search.capacity) limits.device = search.limit;
    return job;
  }

  void start_what_can(TrialProcesses& processes) {
    const bool is_one_waiting = std::ranges::any_of(progress_, &Progress::must_be_alone);
    for (std::size_t key = 0; key < progress_.size() && !processes.was_interrupted(); ++key) {
      Progress& progress = progress_[key];
      const std::size_t most = is_one_waiting ? 1 : side_by_side_;
      const std::optional<std::int64_t> value = next_value(fit_.searches[key], fit_.range);
      if (!value || progress.running || processes.running() >= most ||
          progress.must_be_alone != is_one_waiting)
        continue;
      progress.running = value;
      Job job = job_for(key, *value);
      if (!job.program.limits.memory)
        job.program.limits.memory = budget_ / static_cast<Bytes>(most);
      std::cerr << fmt::format("trying {} on {}\n", job.name, labelled(job.device));
      processes.start(key, job);
    }
  }

  /// Virtual cards can be had side by side, unless the trials share folders or ports.
  void choose_side_by_side(const Program& program, const RunResult& run) {
    if (!program.virtual_gpu || !program.writable.empty() || run.ranks || fit_.searches.size() == 1)
      return;
    Bytes resident = 1;
    for (const ProcessReport& process : run.processes)
      resident += highest_of(process.profile, kRssPool);
    const std::size_t by_memory = budget_ / program.limits.memory.value_or(2 * resident);
    side_by_side_ = std::clamp<std::size_t>(by_memory, 1, core_count());
  }

  /// Its first run shows which memory a search is about, and how much of it there is.
  void learn_memory(Search& search, const Program& program, const RunResult& run) const {
    const std::optional<Bytes> host = plan_.job_for(0, fit_.range.low).program.limits.memory;
    search.device = run.device;
    search.is_on_host = !run.room && !program.virtual_gpu && host;
    search.capacity = run.room ? run.room->capacity : host.value_or(0);
    if (!run.room && program.virtual_gpu)
      search.capacity = program.virtual_gpu->card.memory - program.virtual_gpu->card.context;
    search.limit = less_headroom(search.capacity, fit_.headroom);
    search.memory = memory_in_words(run, search, program.limits.device.has_value());
    if (search.capacity == 0 && run.was_measured)
      throw InputError("the program used no GPU, so give --memory-limit SIZE for it to fit into");
  }

  void take(TrialProcesses::Ended ended, bool is_interrupted) {
    Search& search = fit_.searches[ended.key];
    Progress& progress = progress_[ended.key];
    const std::int64_t value = std::exchange(progress.running, std::nullopt).value_or(0);
    const Job job = job_for(ended.key, value);
    RunResult run = run_of(job, ended.run.measurement, Verb::kRun, options_);
    run.to_record.clear();  // They would have the {NAME} in them.
    run.to_reproduce.clear();
    const bool is_first = search.capacity == 0;
    if (is_first) learn_memory(search, job.program, run);
    if (logs_.empty()) choose_side_by_side(job.program, run);
    logs_.push_back(options_.out / "logs" / fmt::format("trial-{}.log", logs_.size() + 1));
    output_.expect_logs(logs_);
    write_file_atomically(logs_.back(), ended.output);

    const Trial trial = trial_of(run, value, search, job.program.limits.memory.has_value());
    progress.must_be_alone = trial.end == Trial::End::kFails && !ended.was_alone && !is_interrupted;
    const bool has_used_headroom = is_first && !search.is_on_host &&
                                   trial.end == Trial::End::kFits && trial.taken > search.limit;
    if (progress.must_be_alone || has_used_headroom) return;
    std::cerr << fmt::format("  {} on {}: {}\n", job.name, labelled(run.device), describe(trial));
    search.trials.push_back(trial);
    if (trial.end == Trial::End::kFails) {
      if (run.judgement.reason.text != trial.reason)
        run.judgement = {.reason = {"failed_trial", trial.reason}};
      run.was_measured = false;
    } else if (trial.end == Trial::End::kRunsOut) {
      run.judgement.verdict = Verdict::kRegression;
    }
    progress.latest[trial.end] = {std::move(run), std::move(ended.run), std::move(ended.output)};
  }

  const Options& options_;
  const FitPlan& plan_;
  const OutputFolder& output_;
  Fit fit_ = plan_.start();
  std::vector<Progress> progress_ = std::vector<Progress>(fit_.searches.size());
  std::vector<std::filesystem::path> logs_;
  Bytes budget_ = host_budget();
  std::size_t side_by_side_ = 1;
};

void show_last_lines(std::string_view output) {
  constexpr int kLines = 12;
  std::vector<std::string> lines;
  for (const auto line : std::views::split(output, '\n')) {
    if (!line.empty()) lines.push_back(printable({line.begin(), line.end()}));
  }
  if (!lines.empty()) std::cout << "\nThe end of its output:\n";
  for (const std::string& line :
       lines | std::views::drop(std::max<std::ptrdiff_t>(0, std::ssize(lines) - kLines)))
    std::cout << "  " << line << '\n';
}

}  // namespace

int fit(const Options& options) {
  const FitPlan plan(options);
  const OutputFolder output(options.out);
  output.refuse_to_replace_others(!options.no_report);
  Searcher searcher(options, plan, output);
  searcher.search();

  RecordingWriter recording;
  std::string output_of_failure;
  Result result = searcher.result(recording, output_of_failure);
  Supervisor supervisor;
  result.provenance = find_provenance(supervisor);
  result.provenance.program = program_invocation_name;
  std::cout << '\n'
            << fit_to_text(result, {Palette::for_standard_output(), installation::program_name(),
                                    options.stacks});
  show_last_lines(output_of_failure);
  std::cout << '\n';
  output.deliver(result, &recording, !options.no_report, supervisor);
  return result.exit_code();
}

}  // namespace peakgate::verbs
