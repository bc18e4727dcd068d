#include "cli/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/devices.h"
#include "cli/installation.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

constexpr const char* kCanaryVariant = "reported";

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<std::string> without_repeats(const std::vector<std::string>& names) {
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    if (!has(distinct, name)) distinct.push_back(name);
  }
  return distinct;
}

Job plan_command(const Options& options, const Suite& suite) {
  if (!options.scenarios.empty() || !options.variants.empty() || !options.settings.empty()) {
    throw InputError("scenario names, --variant and --set do not go with a command after --");
  }
  if (!options.name && options.verb != "run") {
    throw InputError(
        fmt::format("{} needs --name NAME, which names the command's baseline", options.verb));
  }
  // A command chooses its own device; the option can only say which one it must be seen to use.
  std::string device_pool;
  if (!options.devices.empty()) device_pool = select_devices(options.devices, true).front().pool;

  const std::string program = std::filesystem::path(options.command.front()).filename();
  Job job{.name = options.name.value_or(printable(program)),
          .device_pool = device_pool,
          .program = {.command = options.command,
                      .limits = options.limits,
                      .python_package = installation::python_folder() / "peakgate"},
          .baselines = options.baselines.value_or("baselines")};
  job.tolerances = suite.tolerances_of(job.name);
  job.to_record = {"update", "--name", job.name};
  add_shared_arguments(job.to_record, options);
  job.to_record.emplace_back("--");
  job.to_record.insert(job.to_record.end(), options.command.begin(), options.command.end());
  return job;
}

/// A named scenario must have every variant; with none named, some scenario must.
void check_variants(const std::vector<Scenario>& scenarios, const Options& options) {
  std::vector<std::string> all;
  for (const Scenario& scenario : scenarios) {
    all.insert(all.end(), scenario.variants.begin(), scenario.variants.end());
    for (const std::string& variant : options.variants) {
      if (options.scenarios.empty() || has(scenario.variants, variant)) continue;
      throw InputError(unknown_name(scenario.name + " variant", variant, scenario.variants));
    }
  }
  for (const std::string& variant : options.variants) {
    if (!has(all, variant))
      throw InputError(unknown_name("variant", variant, without_repeats(all)));
  }
  if (options.verb == "update" && without_repeats(options.variants).size() > 1) {
    throw InputError("update takes one --variant, since a scenario has one baseline for all");
  }
}

void apply_settings(Scenario& scenario, const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'", printable(assignment)));
    }
    scenario.set(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
}

Job plan_scenario(const Options& options, const Suite& suite, const Scenario& scenario,
                  const std::string& variant, const Device& device) {
  std::string log = fmt::format("{}.{}.{}.log", scenario.name, variant, device.name);
  std::ranges::replace(log, ':', '-');  // CI services refuse an artifact with a colon.
  Job job{.name = scenario.name,
          .variant = variant,
          .device = device.baseline_key,
          .device_pool = device.pool,
          .is_scenario = true,
          .program = {.command = {scenario.binary,
                                  fmt::format("--benchmark_filter=/{}/{}/", variant, device.name)},
                      .log = options.out / "logs" / log,
                      .limits = options.limits},
          .tolerances = scenario.tolerances,
          .baselines = options.baselines.value_or(suite.file.parent_path() / "baselines"),
          .to_record = {"update", scenario.name, "--device", device.name}};
  add_shared_arguments(job.to_record, options);
  for (const ScenarioSetting& setting : scenario.settings) {
    job.program.command.push_back(fmt::format("--set={}={}", setting.name, setting.value));
    job.settings["setting " + setting.name] = std::to_string(setting.value);
  }
  return job;
}

}  // namespace

void add_shared_arguments(std::vector<std::string>& arguments, const Options& options) {
  if (options.suite) arguments.insert(arguments.end(), {"--suite", *options.suite});
  if (options.baselines) arguments.insert(arguments.end(), {"--baselines", *options.baselines});
  if (const auto steps = options.limits.steps) {
    arguments.insert(arguments.end(), {"--max-steps", std::to_string(*steps)});
  }
  for (const std::string& setting : options.settings) {
    arguments.insert(arguments.end(), {"--set", setting});
  }
}

std::vector<Scenario> select_scenarios(const Suite& suite, const std::vector<std::string>& names) {
  if (suite.scenarios.empty()) throw InputError(suite.file.string() + ": has no scenarios");
  if (names.empty()) return suite.scenarios;
  std::vector<Scenario> selected;
  for (const std::string& name : without_repeats(names)) {
    const auto found = std::ranges::find(suite.scenarios, name, &Scenario::name);
    if (found == suite.scenarios.end()) {
      std::vector<std::string> valid;
      valid.reserve(suite.scenarios.size());
      for (const Scenario& scenario : suite.scenarios) valid.push_back(scenario.name);
      throw InputError(unknown_name("scenario", name, valid));
    }
    selected.push_back(*found);
  }
  return selected;
}

Job job_behind(const RunResult& run, const Options& options, const Suite& suite) {
  const std::filesystem::path folder = run.command.empty() ? suite.file.parent_path() : "";
  return {.name = run.name,
          .variant = run.variant,
          .device = run.device,
          .tolerances = suite.tolerances_of(run.name),
          .baselines = options.baselines.value_or(folder / "baselines")};
}

std::vector<Job> plan(const Options& options) {
  const Suite suite = installation::load_suite(options);
  if (!options.command.empty()) return {plan_command(options, suite)};
  if (options.name) throw InputError("--name goes with a command, as in: --name train -- ./train");

  std::vector<Scenario> scenarios = select_scenarios(suite, options.scenarios);
  check_variants(scenarios, options);
  const std::vector<Device> devices = select_devices(options.devices, scenarios.front().has_cuda);
  const bool with_canaries =
      options.verb == "check" && options.scenarios.empty() && options.variants.empty();
  std::vector<std::string> variants = without_repeats(options.variants);
  if (variants.empty()) variants.emplace_back(kFixedVariant);
  if (with_canaries) variants.emplace_back(kCanaryVariant);

  std::vector<Job> jobs;
  for (Scenario& scenario : scenarios) {
    apply_settings(scenario, options.settings);
    for (const Device& device : devices) {
      for (const std::string& variant : variants) {
        if (!has(scenario.variants, variant)) continue;
        jobs.push_back(plan_scenario(options, suite, scenario, variant, device));
        jobs.back().canary = with_canaries && variant == kCanaryVariant;
      }
    }
  }
  if (jobs.empty()) throw InputError("no scenario has the variant 'fixed'");
  return jobs;
}

}  // namespace peakgate
