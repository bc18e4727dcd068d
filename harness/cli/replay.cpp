#include "cli/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/cards.h"
#include "cli/installation.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate {
namespace {

void refuse_options_of_a_run(const Options& options) {
  const Limits& limits = options.limits;
  const std::initializer_list<std::pair<bool, const char*>> all = {
      {options.from.size() > 1, "second --from"},
      {!options.command.empty(), "command"},
      {!options.settings.empty(), "--set"},
      {options.repeat.has_value(), "--repeat"},
      {limits.time || limits.memory || limits.device || limits.steps, "limit"},
      {options.world_size || options.rank, "--world-size or --rank"},
      {!options.virtual_gpu.writable.empty(), "--writable"}};
  for (const auto& [is_given, what] : all) {
    if (is_given) throw InputError(std::string("--from runs nothing, so it takes no ") + what);
  }
}

bool is_picked(const RecordedJob& job, const Options& options) {
  return options.picks(job.name, job.device) &&
         (options.variants.empty() || std::ranges::count(options.variants, job.variant) > 0);
}

}  // namespace

RecordedJob as_recorded(const Job& job) {
  const Limits& limits = job.program.limits;
  return {
      .name = job.name,
      .variant = job.variant,
      .device = job.device,
      .device_pool = job.device_pool,
      .is_scenario = job.is_scenario,
      .canary = job.canary,
      .command = job.is_scenario ? std::vector<std::string>() : masked_command(job.program.command),
      .to_record = masked_command(job.to_record),
      .settings = job.settings,
      .repeat = job.repeat,
      .memory_limit = limits.memory,
      .device_limit = limits.device,
      .step_limit = limits.steps};
}

Replay::Replay(const Options& options) : file_(recording_path(options.from.front())) {
  refuse_options_of_a_run(options);
  recording_ = read_recording(file_);
}

std::vector<Job> Replay::jobs(const Options& options) const {
  const Suite suite = installation::load_suite(options);
  const std::optional<ChosenGpu> chosen = choose_gpu(options.virtual_gpu, {});
  std::vector<Job> jobs;
  std::vector<std::string> all;
  const RecordedJob* last = nullptr;
  for (const RecordedRun& run : recording_.runs) {
    const RecordedJob& recorded = run.job;
    if (last != nullptr && *last == recorded) continue;
    last = &recorded;
    all.push_back(fmt::format("{}, {}, on {}", recorded.name, recorded.variant, recorded.device));
    if (!is_picked(recorded, options) || (chosen && chosen->baseline_key != recorded.device))
      continue;
    if (recorded.to_record.empty()) throw InputError(file_.string() + ": a job has no 'to_record'");
    Job& job = jobs.emplace_back(job_behind({.name = recorded.name,
                                             .variant = recorded.variant,
                                             .device = recorded.device,
                                             .command = recorded.command},
                                            options, suite));
    if (options.verb != "run") checked_name(job.name);
    job.device_pool = recorded.device_pool;
    job.is_scenario = recorded.is_scenario;
    job.canary = recorded.canary && options.verb == "check";
    job.program = {.command = recorded.command,
                   .limits = {.memory = recorded.memory_limit,
                              .device = recorded.device_limit,
                              .steps = recorded.step_limit}};
    job.repeat = recorded.repeat;
    job.settings = recorded.settings;
    job.to_record = recorded.to_record;
  }
  if (jobs.empty()) {
    throw InputError(fmt::format("{}: has no run of that name, variant and device; it has: {}",
                                 file_.string(), fmt::join(all, "; ")));
  }
  return jobs;
}

std::vector<RecordedRun>::const_iterator Replay::find(const Job& job,
                                                      const std::string& purpose) const {
  return std::ranges::find_if(recording_.runs, [&](const RecordedRun& run) {
    return std::tie(run.job.name, run.job.variant, run.job.device, run.job.device_pool,
                    run.purpose) ==
           std::tie(job.name, job.variant, job.device, job.device_pool, purpose);
  });
}

bool Replay::has(const Job& job, const std::string& purpose) const {
  return find(job, purpose) != recording_.runs.end();
}

std::optional<Measurement> Replay::take(const Job& job, const std::string& purpose) {
  const auto run = find(job, purpose);
  if (run == recording_.runs.end()) return std::nullopt;
  Measurement measurement = run->measurement;
  recording_.runs.erase(run);
  return measurement;
}

}  // namespace peakgate
