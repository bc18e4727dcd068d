#include "cli/session.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/devices.h"
#include "cli/installation.h"
#include "cli/plotter.h"
#include "export/phrases.h"
#include "export/result_json.h"
#include "export/terminal.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

void identify(RunResult& run, const Job& job) {
  run.name = job.name;
  run.variant = job.variant;
  run.device = job.device;
  run.canary = job.canary;
  run.to_record = job.to_record;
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

ForecastInputs forecast_inputs(const Options& options, const Measurement& measurement) {
  const auto first_of = [](std::optional<Bytes> option, std::optional<Bytes> limit,
                           const Capacity& real) {
    if (option) return Capacity{*option, "option"};
    return limit ? Capacity{*limit, "limit"} : real;
  };
  const Bytes installed = Bytes{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  ForecastInputs inputs{
      .host = first_of(options.memory_capacity, options.limits.memory, {installed, "machine"}),
      .epoch_steps = options.epoch_steps};
  ByPool<Gpu> devices = measurement.gpus;
  devices["sim:0"] = {};
  for (const auto& [pool, gpu] : devices) {
    const Capacity capacity =
        first_of(options.device_capacity, options.limits.device, {gpu.memory, "device"});
    if (capacity.bytes > 0) inputs.devices[pool] = capacity;
  }
  return inputs;
}

}  // namespace

std::string run_label(int number, int count) {
  return count == 1 ? "" : fmt::format("run {} of {}", number, count);
}

Session::Session(Verb verb, const Options& options)
    : options_(options), jobs_(plan(options)), result_{.verb = verb} {}

int Session::run(const std::function<RunResult(const Job&)>& conclude) {
  prepare_output();
  for (const Job& job : jobs_) result_.runs.push_back(conclude(job));

  // Streams, unlike fmt::print, do not throw if the reader of a pipe has gone.
  std::cout << '\n'
            << result_to_text(result_, Palette::for_standard_output(), installation::program_name())
            << std::flush;
  write_file_atomically(options_.out / kResultName, result_to_json(result_));
  std::cout << "Result: " << (options_.out / kResultName).string() << '\n' << std::flush;
  if (!options_.no_report && !supervisor_.was_interrupted()) {
    // A failure here leaves the result and the verdict as they are.
    const fs::path plots = options_.out / "plots";
    if (draw_plots(supervisor_, options_.out / kResultName, plots)) {
      std::cout << "Plots:  " << plots.string() << "/\n";
    } else {
      std::cerr << "peakgate: the plots could not be drawn; try `peakgate doctor`\n";
    }
  }
  return result_.exit_code();
}

RunResult Session::measure(const Job& job, const std::string& why) {
  RunResult run{.judgement = {.reason = "not run: peakgate was interrupted"}};
  identify(run, job);
  if (supervisor_.was_interrupted()) return run;
  std::cerr << fmt::format("[{}/{}] {}{}\n", result_.runs.size() + 1, jobs_.size(), title_of(run),
                           why.empty() ? "" : ": " + why);

  Measurement measurement = peakgate::measure(supervisor_, job.program, installation::libraries());
  if (measurement.blind_spot.empty()) {
    measurement.blind_spot = blind_spot_for(job, measurement, result_.verb);
  }
  run = describe_run(measurement, forecast_inputs(options_, measurement));
  identify(run, job);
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

std::vector<RunResult> Session::measure_repeatedly(const Job& job, int count) {
  std::vector<RunResult> runs;
  do {
    runs.push_back(measure(job, run_label(static_cast<int>(runs.size()) + 1, count)));
  } while (std::ssize(runs) < count && runs.back().was_measured &&
           (result_.verb == Verb::kRun || runs.back().missing_ranks().empty()));
  return runs;
}

/// Finds an unusable folder before anything has run, and lets no earlier verdict pass for this one.
void Session::prepare_output() const {
  const fs::path folder = jobs_.front().is_scenario ? options_.out / "logs" : options_.out;
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(options_.out.c_str(), W_OK) != 0)
    error.assign(errno, std::generic_category());
  if (!error) fs::remove(options_.out / kResultName, error);
  if (error) {
    throw InputError(
        fmt::format("--out {}: cannot be written: {}", options_.out.string(), error.message()));
  }
}

}  // namespace peakgate
