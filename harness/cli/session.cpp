#include "cli/session.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/devices.h"
#include "cli/explain.h"
#include "cli/installation.h"
#include "cli/output_folder.h"
#include "cli/provenance.h"
#include "cli/python_tools.h"
#include "export/phrases.h"
#include "export/result_json.h"
#include "export/terminal.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

void identify(RunResult& run, const Job& job, Verb verb) {
  run.name = job.name;
  run.variant = job.variant;
  run.device = job.device;
  run.canary = job.canary;
  run.to_record = run.to_reproduce = job.to_record;
  run.to_reproduce.front() = name_of(verb == Verb::kUpdate ? Verb::kCheck : verb);
  if (job.variant != kFixedVariant)
    run.to_reproduce.insert(run.to_reproduce.end(), {"--variant", job.variant});
  const Limits& limits = job.program.limits;
  for (const auto& [option, bytes] :
       {std::pair("--memory-limit", limits.memory), {"--device-limit", limits.device}}) {
    if (bytes)
      run.to_reproduce.insert(run.to_reproduce.begin() + 1, {option, std::to_string(*bytes)});
  }
  if (!job.is_scenario) run.command = job.program.command;
  run.environment.insert(job.settings.begin(), job.settings.end());
  if (const auto steps = job.program.limits.steps)
    run.environment["max steps"] = std::to_string(*steps);
}

/// Why a measurement that the runner is content with still says nothing about this job.
std::string blind_spot_for(const Job& job, const Measurement& measurement, Verb verb) {
  const bool may_use_cuda = !job.is_scenario || pool_family(job.device_pool) == "cuda";
  if (measurement.cuda_is_silent && may_use_cuda) return kSilentCudaReason;
  if (verb != Verb::kRun && !measurement.saw_training) {
    return "nothing was measured: the program made no mark and allocated no tensor, or did so in a "
           "process that the probe could not enter (static, setuid, or a cleared environment)";
  }
  const auto uses_device = [&](const Trace& trace) {
    return trace.pools.contains(job.device_pool);
  };
  if (!job.device_pool.empty() && std::ranges::none_of(measurement.processes, uses_device)) {
    return fmt::format("no allocation on {} was reported", labelled(job.device_pool));
  }
  return "";
}

ForecastInputs forecast_inputs(const Options& options, const Limits& limits,
                               const Measurement& measurement) {
  const auto first_of = [](std::optional<Bytes> option, std::optional<Bytes> limit,
                           const Capacity& real) {
    if (option) return Capacity{*option, "option"};
    return limit ? Capacity{*limit, "limit"} : real;
  };
  const Bytes installed = Bytes{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  ForecastInputs inputs{
      .host = first_of(options.memory_capacity, limits.memory, {installed, "machine"}),
      .epoch_steps = options.epoch_steps};
  ByPool<Gpu> devices = measurement.gpus;
  devices["sim:0"] = {};
  for (const auto& [pool, gpu] : devices) {
    const Capacity capacity =
        first_of(options.device_capacity, limits.device, {gpu.memory, "device"});
    if (capacity.bytes > 0) inputs.devices[pool] = capacity;
  }
  return inputs;
}

}  // namespace

std::string run_label(int number, int count) {
  return count == 1 ? "" : fmt::format("run {} of {}", number, count);
}

Session::Session(Verb verb, const Options& options, std::vector<Job> jobs,
                 const std::vector<std::string>& inputs)
    : options_(options), jobs_(std::move(jobs)), result_{.verb = verb} {
  for (const std::string& input : inputs) {
    if (std::error_code absent;
        fs::equivalent(result_path(input), options.out / kResultName, absent)) {
      throw InputError(
          fmt::format("--out {}: would replace a result that is read; name another folder",
                      options.out.string()));
    }
  }
}

int Session::run(const std::function<RunResult(const Job&)>& conclude) {
  const OutputFolder output(options_.out, jobs_.front().is_scenario);
  result_.provenance = find_provenance(supervisor_);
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
            << result_to_text(result_, {Palette::for_standard_output(),
                                        installation::program_name(), options_.stacks})
            << std::flush;
  write_file_atomically(options_.out / kResultName, result_to_json(result_));
  std::cout << "Result: " << (options_.out / kResultName).string() << '\n' << std::flush;
  if (!supervisor_.was_interrupted()) give_out_report();
  return result_.exit_code();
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

RunResult Session::measure(const Job& job, const std::string& why) {
  RunResult run{.judgement = {.reason = "not run: peakgate was interrupted"}};
  identify(run, job, result_.verb);
  if (supervisor_.was_interrupted()) return run;
  announce(run, why);

  Measurement measurement = peakgate::measure(supervisor_, job.program, installation::libraries());
  if (measurement.blind_spot.empty()) {
    measurement.blind_spot = blind_spot_for(job, measurement, result_.verb);
  }
  run = describe_run(measurement, forecast_inputs(options_, job.program.limits, measurement));
  identify(run, job, result_.verb);
  if (!job.is_scenario && !measurement.gpus.empty()) {
    run.device = baseline_key_of(measurement.gpus.begin()->second);
  }
  if (run.has_python && job.program.python_package.empty()) {
    run.notes.emplace_back(
        "the baseline has no Python steps or objects, so none were looked for; record it again");
  }
  if (job.is_scenario && run.outcome == Outcome::kFailed) {
    run.notes.push_back("its output is in " + job.program.log.string());
  }
  return run;
}

void Session::announce(const RunResult& run, const std::string& why) const {
  std::cerr << fmt::format("[{}/{}] {}{}\n", result_.runs.size() + 1, jobs_.size(), title_of(run),
                           why.empty() ? "" : ": " + why);
}

/// The program is ended after the last reading, and has room for the search.
Measurement Session::ask(const Job& job, const RunResult& run,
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
  return peakgate::measure(supervisor_, program, installation::libraries());
}

std::vector<RunResult> Session::measure_repeatedly(const Job& job, int count) {
  std::vector<RunResult> runs;
  do {
    runs.push_back(measure(job, run_label(static_cast<int>(runs.size()) + 1, count)));
  } while (std::ssize(runs) < count && runs.back().was_measured &&
           (result_.verb == Verb::kRun || runs.back().missing_ranks().empty()));
  return runs;
}

}  // namespace peakgate
