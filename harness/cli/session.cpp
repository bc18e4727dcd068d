#include "cli/session.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "analysis/gate/collected_run.h"
#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "cli/devices.h"
#include "cli/explain.h"
#include "cli/installation.h"
#include "cli/output_folder.h"
#include "cli/provenance.h"
#include "cli/python_tools.h"
#include "cli/virtual_run.h"
#include "export/peak_text.h"
#include "export/phrases.h"
#include "export/result_json.h"
#include "export/snapshot.h"
#include "export/terminal.h"
#include "runner/host_capacity.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kCollectVariable =
    "PEAKGATE_COLLECT";  // peakgate/attach/garbage.py reads it.

void identify(RunResult& run, const Job& job, Verb verb) {
  run.name = job.name;
  run.variant = job.variant;
  run.device = job.device;
  run.canary = job.canary;
  run.to_record = run.to_reproduce = masked_command(job.to_record);
  run.to_reproduce.front() = name_of(verb == Verb::kUpdate ? Verb::kCheck : verb);
  if (job.variant != kFixedVariant)
    run.to_reproduce.insert(run.to_reproduce.end(), {"--variant", job.variant});
  const Limits& limits = job.program.limits;
  for (const auto& [option, bytes] :
       {std::pair("--memory-limit", limits.memory), {"--device-limit", limits.device}}) {
    if (bytes)
      run.to_reproduce.insert(run.to_reproduce.begin() + 1, {option, std::to_string(*bytes)});
  }
  if (job.program.virtual_gpu && !run.virtual_run)
    run.virtual_run = {.gpu = *job.program.virtual_gpu};
  if (!job.is_scenario) run.command = masked_command(job.program.command);
  run.environment.insert(job.settings.begin(), job.settings.end());
  if (const auto steps = job.program.limits.steps)
    run.environment["max steps"] = std::to_string(*steps);
}

/// Source lines are masked as they are read. This is the rest of what a program can put in words.
Measurement without_secrets(Measurement measurement) {
  const auto mask = [](std::string& text) { text = masked(text); };
  mask(measurement.reason.text);
  mask(measurement.blind_spot.text);
  std::ranges::for_each(measurement.notes, mask, &Remark::text);
  for (Trace& trace : measurement.processes) {
    for (auto& [question, holders] : trace.holders) {
      std::ranges::for_each(holders, mask, &Holder::text);
    }
    for (auto& [pool, name] : trace.largest) mask(name);
    for (auto& [pool, step] : trace.peak_steps) std::ranges::for_each(step.modules, mask);
  }
  return measurement;
}

bool has_device_of(const Job& job, const Measurement& measurement) {
  return job.device_pool.empty() ||
         std::ranges::any_of(measurement.processes, [&](const Trace& trace) {
           return trace.pools.contains(job.device_pool);
         });
}

/// A pipe gives its data once. Empty if the job is given none that is used up.
std::string drained_pipe_of(const Job& job) {
  const auto is_drained = [](int file) {
    struct stat status{};
    pollfd state{.fd = file, .events = POLLIN};
    return fstat(file, &status) == 0 && S_ISFIFO(status.st_mode) && poll(&state, 1, 0) == 1 &&
           state.revents == POLLHUP;
  };
  for (const std::string& word : job.program.command) {
    const std::size_t at = word.rfind("/dev/fd/");  // As the shell's <(...) gives.
    if (at != std::string::npos &&
        is_drained(static_cast<int>(std::strtol(word.c_str() + at + 8, nullptr, 10))))
      return word.substr(at);
  }
  return !job.is_scenario && is_drained(STDIN_FILENO) ? "standard input" : "";
}

/// Why a measurement that the runner is content with still says nothing about this job.
Remark blind_spot_for(const Job& job, const Measurement& measurement, Verb verb) {
  if (verb != Verb::kRun && !measurement.saw_training) return say::kNoTraining();
  if (!has_device_of(job, measurement))
    return say::kDeviceUnused(labelled(job.device_pool, job.device));
  // A scenario's device is chosen by peakgate, and one limit serves its runs on cpu and on sim.
  if (job.program.limits.device && !job.is_scenario && !used_a_device(measurement))
    return say::kLimitUnused();
  return {};
}

ForecastInputs forecast_inputs(const Options& options, const Limits& limits,
                               const Measurement& measurement) {
  const auto first_of = [](std::optional<Bytes> option, std::optional<Bytes> limit,
                           const Capacity& real) {
    if (option) return Capacity{*option, "option"};
    return limit ? Capacity{*limit, "limit"} : real;
  };
  ForecastInputs inputs{.host = first_of(options.memory_capacity, limits.memory,
                                         {measurement.host_capacity, "machine"}),
                        .epoch_steps = options.epoch_steps};
  ByPool<Gpu> devices = measurement.gpus;
  devices[kSimPool] = {};
  for (const auto& [pool, gpu] : devices) {
    const Bytes room =
        gpu.memory - (measurement.virtual_run ? measurement.virtual_run->gpu.card.context
                                              : gpu.context.value_or(0));
    const bool is_limit_idle = room > 0 && limits.device > room;
    const Capacity capacity = first_of(
        options.device_capacity, is_limit_idle ? std::nullopt : limits.device, {room, "device"});
    if (capacity.bytes > 0) inputs.devices[pool] = capacity;
  }
  return inputs;
}

std::string purpose_of(const Program& program) {
  if (!program.questions.empty()) return "explain " + printable(encode(program.questions));
  return program.environment.contains(kCollectVariable) ? "collect garbage" : "measure";
}

}  // namespace

std::string run_label(int number, int count) {
  return count == 1 ? "" : fmt::format("run {} of {}", number, count);
}

Session::Session(Verb verb, const Options& options) : options_(options), result_{.verb = verb} {
  jobs_ = options.from.empty() ? plan(options) : replay_.emplace(options).jobs(options);
}

Session::Session(Verb verb, const Options& options, std::vector<Job> jobs,
                 const std::vector<std::string>& inputs)
    : options_(options),
      jobs_(std::move(jobs)),
      reads_out_(has_input(options.out, inputs)),
      result_{.verb = verb} {
  // The product of `update --from` is the baseline, but that of `join` is its result.
  if (reads_out_ && options.from.empty()) {
    throw InputError(
        fmt::format("--out {}: would replace a result that is read; name another folder",
                    options.out.string()));
  }
}

int Session::run(const std::function<RunResult(const Job&)>& conclude) {
  std::optional<OutputFolder> output;
  if (!reads_out_) {
    std::vector<fs::path> logs;
    for (const Job& job : jobs_) {
      if (!job.program.log.empty()) logs.push_back(job.program.log);
    }
    output.emplace(options_.out, options_.from).refuse_to_replace_others(!options_.no_report);
    output->expect_logs(logs);
  }
  result_.provenance = replay_ ? replay_->provenance() : find_provenance(supervisor_);
  if (replay_) {
    std::cerr << fmt::format("peakgate: judging {}, recorded at {}; nothing is run\n",
                             replay_->file().string(), result_.provenance.time);
  }
  result_.provenance.program = program_invocation_name;
  for (const Job& job : jobs_) {
    RunResult run = conclude(job);
    if (options_.explain && !supervisor_.was_interrupted()) {
      explain(run,
              [&](const std::vector<Question>& questions) { return ask(job, run, questions); });
    }
    result_.runs.push_back(std::move(run));
  }

  // Streams, unlike fmt::print, do not throw if the reader of a pipe has gone.
  std::cout << '\n'
            << result_to_text(result_,
                              {Palette::for_standard_output(), installation::program_name(),
                               options_.stacks, options_.explain})
            << std::flush;
  if (!output) {
    std::cout << "Kept:   " << (options_.out / kResultName).string() << ", which was read\n";
    return result_.exit_code();
  }
  output->refuse_to_replace_others(!options_.no_report);  // The program may have written there.
  write_file_atomically(options_.out / kResultName, result_to_json(result_));
  keep_recording();
  keep_snapshot();
  std::cout << "Result: " << (options_.out / kResultName).string() << '\n' << std::flush;
  if (!supervisor_.was_interrupted()) give_out_report();
  return result_.exit_code();
}

/// The verdict does not depend on it, so a failure is only said.
void Session::keep_recording() const {
  if (replay_ || !has_measured_) return;
  try {
    if (!recording_.write(options_.out / kRecordingName, result_.provenance))
      std::cerr << "peakgate: the recording would be too large, so none is kept\n";
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
  }
}

/// Of the first run that failed, or else of the first. A failure is only said, as above.
void Session::keep_snapshot() const {
  if (result_.runs.empty()) return;
  const auto failed = std::ranges::find_if(result_.runs, [](const RunResult& run) {
    return run.judgement.verdict == Verdict::kRegression && !run.canary;
  });
  const RunResult& run = failed != result_.runs.end() ? *failed : result_.runs.front();
  const std::optional<ShownPeak> peak = main_peak_of(run);
  const ProcessReport* process = peak ? ByRole(run.processes)[peak->process] : nullptr;
  if (process == nullptr || process->peak_steps.empty()) return;
  try {
    write_file_atomically(options_.out / kSnapshotName, snapshot_of(process->peak_steps));
  } catch (const InputError& error) {
    std::cerr << "peakgate: " << error.what() << '\n';
  }
}

/// A failure here leaves the result and the verdict as they are.
void Session::give_out_report() {
  if (!write_report(supervisor_, options_.out, !options_.no_report)) {
    std::cerr << "peakgate: the report could not be drawn; try `peakgate doctor`\n";
  } else if (!options_.no_report) {
    std::cout << "Report: " << (options_.out / "report.html").string() << '\n'
              << "Plots:  " << (options_.out / "plots").string() << "/\n";
  }
}

std::optional<Measurement> Session::obtain(const Job& job, const Program& program) {
  if (replay_) return replay_->take(job, purpose_of(program));
  RecordedRun run{
      as_recorded(job), purpose_of(program),
      without_secrets(peakgate::measure(supervisor_, program, installation::libraries()))};
  Measurement& measurement = run.measurement;
  account_for_virtual_gpu(measurement, job.name);
  measurement.host_capacity = host_capacity(Bytes{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  for (Trace& trace : measurement.processes)
    trace.garbage.is_collected = program.environment.contains(kCollectVariable);
  measurement.is_garbled |= supervisor_.was_interrupted();
  recording_.add(run);
  return std::move(measurement);
}

bool Session::can_measure(const Job& job) const {
  return !replay_ || replay_->has(job, purpose_of(job.program));
}

RunResult Session::measure(const Job& job, const std::string& why) {
  RunResult run{.judgement = {.reason = can_measure(job) ? say::kNotRun() : say::kNotRecorded()}};
  identify(run, job, result_.verb);
  if (supervisor_.was_interrupted() || !can_measure(job)) return run;
  announce(run, why);
  const bool has_run = std::exchange(has_measured_, true) && !replay_;
  const std::string pipe = has_run ? drained_pipe_of(job) : "";

  Measurement measurement = obtain(job, job.program).value_or(Measurement{});
  if (measurement.blind_spot.empty()) {
    measurement.blind_spot = blind_spot_for(job, measurement, result_.verb);
  }
  measurement.is_garbled |= !measurement.saw_training || !has_device_of(job, measurement);
  note_idle_device_options(measurement, job.program.limits.device.has_value(),
                           options_.device_capacity.has_value());
  run = describe_run(measurement, forecast_inputs(options_, job.program.limits, measurement));
  run.is_garbled |= supervisor_.was_interrupted();
  if (run.was_measured && supervisor_.was_interrupted()) {  // During the analysis.
    run.was_measured = false;
    run.judgement = {.reason = say::kInterrupted()};
  }
  identify(run, job, result_.verb);
  if (!job.is_scenario && !measurement.virtual_run && !measurement.gpus.empty()) {
    run.device = baseline_key_of(measurement.gpus.begin()->second);
  }
  if (!pipe.empty() && (!run.was_measured || run.training_steps() == 0)) {
    const Remark fact = say::kEmptyPipe(pipe);
    if (run.was_measured) {
      run.notes.push_back(fact);
    } else {
      run.judgement.reason.text += "; " + fact.text;
    }
  }
  if (!job.program.log.empty() && run.outcome == Outcome::kFailed) {
    run.notes.push_back(say::kLog(job.program.log.string()));
  }
  return run;
}

void Session::tell_garbage_apart(Job job, std::span<RunResult> runs) {
  if (!runs.front().missing_ranks().empty()) return;  // One node cannot run again by itself.
  job.program.environment[kCollectVariable] = "1";
  const RunResult collected = measure(job, "running again to tell garbage from a leak");
  if (replay_ && collected.processes.empty()) {
    runs.front().notes.push_back(say::kNoCollectedRun());
  }
  if (!collected.was_measured) return;
  for (RunResult& run : runs) take_growth_from(collected.processes, run.processes);
}

void Session::announce(const RunResult& run, const std::string& why) const {
  if (replay_) return;
  std::cerr << fmt::format("[{}/{}] {}{}\n", result_.runs.size() + 1, jobs_.size(), title_of(run),
                           why.empty() ? "" : ": " + why);
}

/// The program is ended after the last reading, and has room for the search.
std::optional<Measurement> Session::ask(const Job& job, const RunResult& run,
                                        const std::vector<Question>& questions) {
  constexpr Bytes kRoomForSearch = Bytes{1} << 30;
  Program program = job.program;
  program.questions = questions;
  if (program.limits.memory) *program.limits.memory += kRoomForSearch;
  if (program.limits.time) *program.limits.time += std::chrono::seconds(30) * questions.size();
  if (std::ranges::none_of(questions, &Question::is_about_worker)) {
    const Question& last =
        *std::ranges::max_element(questions, {}, [](auto& q) { return q.when.steps; });
    program.limits.steps =
        std::min(last.when.steps + 1, program.limits.steps.value_or(INT64_MAX - 1) + 1);
  }
  announce(run, "running again to find who holds the memory");
  return obtain(job, program);
}

std::vector<RunResult> Session::measure_repeatedly(const Job& job, int count) {
  std::vector<RunResult> runs;
  do {
    runs.push_back(measure(job, run_label(static_cast<int>(runs.size()) + 1, count)));
  } while (std::ssize(runs) < count && can_measure(job) && runs.back().was_measured &&
           (result_.verb == Verb::kRun || runs.back().missing_ranks().empty()));
  return runs;
}

}  // namespace peakgate
