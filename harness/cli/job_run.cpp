#include "cli/job_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/sentences.h"
#include "cli/devices.h"
#include "cli/installation.h"
#include "export/phrases.h"
#include "runner/host_capacity.h"
#include "support/error.h"
#include "support/secrets.h"

namespace peakgate {
namespace {

[[noreturn]] void refuse_cpu_build(const std::string& name, bool is_python) {
  throw InputError(fmt::format(
      "{}: a virtual GPU needs a CUDA build of {}, and this program has a CPU build\n  remedy: {}",
      name, is_python ? "PyTorch" : "LibTorch",
      is_python ? kCudaBuildRemedy
                : "build it against a CUDA LibTorch, which needs no GPU and no driver; the one in "
                  "the package that `pip install torch` gives will do"));
}

/// Leaves a run that is not virtual alone. Throws InputError, under the job's `name`, if its
/// PyTorch has no CUDA. A run that left the GPU unused, or was ended by it, becomes no evidence.
void account_for_virtual_gpu(Measurement& measurement, const std::string& name) {
  if (!measurement.virtual_run) return;
  VirtualRun& run = *measurement.virtual_run;
  for (MadeUp& place : run.made_up) place.what = masked(place.what);
  if (measurement.outcome == Outcome::kFailed && run.refused_call.empty() && !run.made_up.empty()) {
    measurement.reason.text += fmt::format("; the cause may be a made-up value, as at {}:{}",
                                           run.made_up.back().file, run.made_up.back().line);
  }
  measurement.is_garbled |= !run.refused_call.empty();
  // If some process has used the GPU, the run is told by how it ended.
  if (!measurement.gpus.empty()) return;
  if (run.has_cpu_build || measurement.lacks_cuda)
    refuse_cpu_build(name, run.has_cpu_build || measurement.has_python);
  measurement.is_garbled = true;
  if (measurement.blind_spot.empty()) measurement.blind_spot = say::kVirtualGpuUnused();
}

/// Source lines are masked as they are read. This is the rest of what a program can put in words.
Measurement without_secrets(Measurement measurement) {
  const auto mask = [](std::string& text) { text = masked(text); };
  mask(measurement.reason.text);
  mask(measurement.blind_spot.text);
  std::ranges::for_each(measurement.notes, mask, &Remark::text);
  std::ranges::for_each(measurement.out_of_memory, mask, &OutOfMemoryEvent::module);
  for (Trace& trace : measurement.processes) {
    for (auto& [question, holders] : trace.holders) {
      std::ranges::for_each(holders, mask, &Holder::text);
    }
    for (auto& [pool, name] : trace.largest) mask(name);
    for (auto& [pool, step] : trace.peak_steps) std::ranges::for_each(step.modules, mask);
  }
  return measurement;
}

bool used_a_device(const Measurement& measurement) {
  return std::ranges::any_of(measurement.processes, [](const Trace& trace) {
    return std::ranges::any_of(trace.pools,
                               [](const auto& entry) { return is_device_pool(entry.first); });
  });
}

bool has_device_of(const Job& job, const Measurement& measurement) {
  return job.device_pool.empty() ||
         std::ranges::any_of(measurement.processes, [&](const Trace& trace) {
           return trace.pools.contains(job.device_pool);
         });
}

/// Why a measurement that the runner is content with still says nothing about this job.
Remark blind_spot_for(const Job& job, const Measurement& measurement, Verb verb) {
  if ((verb != Verb::kRun || job.program.limits.is_trial) && !measurement.saw_training)
    return say::kNoTraining();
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
  ForecastInputs inputs{
      .host =
          first_of(options.memory_capacity, limits.memory, {measurement.host_capacity, "machine"}),
      .epoch_steps = options.epoch_steps ? options.epoch_steps : measurement.epoch_steps};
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

}  // namespace

Measurement take_measurement(Supervisor& supervisor, const std::string& name,
                             const Program& program) {
  Measurement measurement =
      without_secrets(measure(supervisor, program, installation::libraries()));
  account_for_virtual_gpu(measurement, name);
  measurement.host_capacity = host_capacity(Bytes{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  measurement.is_garbled |= supervisor.was_interrupted();
  return measurement;
}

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

RunResult run_of(const Job& job, Measurement measurement, Verb verb, const Options& options) {
  if (measurement.blind_spot.empty())
    measurement.blind_spot = blind_spot_for(job, measurement, verb);
  measurement.is_garbled |= !measurement.saw_training || !has_device_of(job, measurement);
  if (!used_a_device(measurement)) {
    if (job.program.limits.device && measurement.blind_spot.empty())
      measurement.notes.push_back(say::kIdleLimit());
    if (options.device_capacity) measurement.notes.push_back(say::kIdleCapacity());
  }
  RunResult run =
      describe_run(measurement, forecast_inputs(options, job.program.limits, measurement));
  identify(run, job, verb);
  if (!job.is_scenario && !measurement.virtual_run && !measurement.gpus.empty()) {
    run.device = baseline_key_of(measurement.gpus.begin()->second);
  }
  return run;
}

}  // namespace peakgate
