#include "cli/plan.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/devices.h"
#include "cli/installation.h"
#include "cli/placeholders.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kCanaryVariant = "reported";
constexpr const char* kScenariosLackCuda =
    "a virtual GPU needs scenarios that are built against a CUDA LibTorch, and these are not.\n"
    "Such a build needs no GPU. In a clone of peakgate, ci/virtual-gpu makes one and gates it.";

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

template <typename T>
T either(const T& typed, const T& listed) {
  return typed ? typed : listed;
}

/// A node has as many ranks as it has virtual GPUs: with no count given, as many as is usual.
void place_lone_rank(Job& job, const Options& options, const Conditions& conditions) {
  constexpr int kUsualNode = 8;
  const std::optional<int> size = either(options.world_size, conditions.world_size);
  const std::optional<int> rank = either(options.rank, conditions.rank);
  if (!size && !rank) return;
  if (!size) throw InputError("a rank goes with a world size; give --world-size too");
  if (rank && *rank >= *size) {
    throw InputError(
        fmt::format("there is no rank {} among {}, since ranks count from 0", *rank, *size));
  }
  if (job.is_scenario)
    throw InputError("--world-size is for a command, and " + job.name + " is a scenario");
  if (fs::path(job.program.command.front()).filename() == "torchrun") {
    throw InputError(
        "--world-size takes torchrun's place; give the script itself, as in: -- python train.py");
  }
  LoneRank& lone =
      job.program.lone_rank.emplace(LoneRank{.rank = rank.value_or(0), .world_size = *size});
  job.settings["world size"] = std::to_string(lone.world_size);
  job.settings["rank"] = std::to_string(lone.rank);
  if (std::optional<VirtualGpu>& gpu = job.program.virtual_gpu) {
    if (!either(options.virtual_gpu.count, conditions.virtual_gpu.count)) {
      for (gpu->count = kUsualNode; *size % gpu->count != 0;) --gpu->count;
    }
    lone.on_node = std::min(gpu->count, *size);
  }
}

/// The command line wins over the suite file.
void apply_conditions(Job& job, const Options& options, const Conditions& conditions,
                      Placeholders& placeholders) {
  for (const auto& [name, value] : conditions.environment)
    job.program.environment[name] = placeholders.fill(value);
  job.values = placeholders.used();
  job.headroom = either(options.headroom, conditions.headroom);
  place_lone_rank(job, options, conditions);
  job.program.limits = {.time = either(options.limits.time, conditions.timeout),
                        .memory = either(options.limits.memory, conditions.memory_limit),
                        .device = either(options.limits.device, conditions.device_limit),
                        .steps = either(options.limits.steps, conditions.max_steps)};
  job.repeat = either(options.repeat, conditions.repeat);
  add_writable(job.program.writable, conditions.virtual_gpu);
  add_writable(job.program.writable, options.virtual_gpu);
}

/// What the suite can run has its baselines beside the suite, however it is called.
fs::path baselines_of(const std::string& name, bool is_scenario, const Options& options,
                      const Suite& suite) {
  const Command* command = suite.find_command(name);
  const bool is_listed = is_scenario || (command != nullptr && command->is_runnable());
  return options.baselines.value_or((is_listed ? suite.file.parent_path() : "") / "baselines");
}

Job plan_command(const Options& options, const Suite& suite, const std::string& name,
                 const std::vector<std::string>& words) {
  Job job{
      .name = name,
      .program = {.command = words, .python_package = installation::python_folder() / "peakgate"},
      .tolerances = suite.tolerances_of(name),
      .baselines = baselines_of(name, /*is_scenario=*/false, options, suite)};
  const Command* listed = suite.find_command(name);
  const Conditions conditions = listed == nullptr ? Conditions{} : listed->conditions;
  const std::optional<ChosenGpu> chosen = choose_gpu(options.virtual_gpu, conditions.virtual_gpu);
  if (chosen) {
    job.program.virtual_gpu = chosen->gpu;
    job.device = chosen->baseline_key;
  }
  Placeholders placeholders(options.values, conditions.values);
  job.program.command = placeholders.fill(words);
  apply_conditions(job, options, conditions, placeholders);
  // A command chooses its own device; the option can only say which one it must be seen to use.
  if (!options.devices.empty()) {
    job.device_pool = chosen ? select_devices(options.devices, *chosen).front().pool
                             : select_devices(options.devices, true).front().pool;
  }
  return job;
}

/// It runs in the caller's folder, where its paths were typed.
Job plan_typed_command(const Options& options, const Suite& suite) {
  if (!options.scenarios.empty() || !options.variants.empty() || !options.settings.empty()) {
    throw InputError("the suite's names, --variant and --set do not go with a command after --");
  }
  if (!options.name && options.verb != "run" && options.verb != "fit") {
    throw InputError(
        fmt::format("{} needs --name NAME, which names the command's baseline", options.verb));
  }
  const std::string program = fs::path(masked(options.command.front())).filename();
  Job job =
      plan_command(options, suite, options.name.value_or(printable(program)), options.command);
  job.to_record = {"update", "--name", job.name};
  add_shared_arguments(job.to_record, options);
  job.to_record.emplace_back("--");
  job.to_record.insert(job.to_record.end(), options.command.begin(), options.command.end());
  return job;
}

/// Refuses now what could not start, rather than after the runs before it.
Job plan_listed_command(const Options& options, const Suite& suite, const Command& command) {
  const auto refuse = [&](const std::string& cause) {
    return InputError(printable(fmt::format("{}: {}: {}", command.place, command.name, cause)));
  };
  Job job = plan_command(options, suite, command.name, command.words);
  Program& program = job.program;
  std::error_code error;
  program.folder = fs::canonical(command.folder / ".", error);
  if (!error && access(program.folder.c_str(), X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw refuse(
        fmt::format("cannot enter the folder {}: {}", command.folder.string(), error.message()));
  }
  if (!has_program({.command = program.command,
                    .environment = {program.environment.begin(), program.environment.end()},
                    .folder = program.folder})) {
    const std::string& first = command.words.front();
    const bool is_path = first.find('/') != std::string::npos;
    const bool is_line = first.find_first_of(" =$~") != std::string::npos;
    throw refuse(fmt::format(
        "cannot run '{}': no such program {}{}", first,
        is_path ? "from " + program.folder.string() : "on PATH",
        is_line ? "; no shell reads an array, so give each word apart, or one string" : ""));
  }
  job.to_record = {"update", job.name};
  add_shared_arguments(job.to_record, options);
  return job;
}

/// What is named must have every variant; with nothing named, something must.
void check_variants(const Selection& selection, const Options& options, bool is_named) {
  std::vector<std::string> all;
  const auto offer = [&](const std::string& name, const std::vector<std::string>& variants) {
    all.insert(all.end(), variants.begin(), variants.end());
    for (const std::string& variant : options.variants) {
      if (!is_named || has(variants, variant)) continue;
      throw InputError(unknown_name(name + " variant", variant, variants));
    }
  };
  for (const Scenario& scenario : selection.scenarios) offer(scenario.name, scenario.variants);
  for (const Command& command : selection.commands) offer(command.name, {kFixedVariant});
  for (const std::string& variant : options.variants) {
    if (!has(all, variant))
      throw InputError(unknown_name("variant", variant, without_repeats(all)));
  }
  if (options.verb == "update" && without_repeats(options.variants).size() > 1) {
    throw InputError("update takes one --variant, since a scenario has one baseline for all");
  }
}

void apply_settings(Scenario& scenario, const std::vector<std::string>& typed,
                    Placeholders& placeholders) {
  std::vector<std::string> assignments = scenario.open_settings;
  assignments.insert(assignments.end(), typed.begin(), typed.end());
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'", printable(assignment)));
    }
    scenario.set(assignment.substr(0, equals), placeholders.fill(assignment.substr(equals + 1)));
  }
}

Job plan_scenario(const Options& options, const Suite& suite, const Scenario& scenario,
                  const std::string& variant, const Device& device, Placeholders& placeholders) {
  const std::string label =
      is_virtual(device.baseline_key) ? "virtual-" + device.name : device.name;
  std::string log = fmt::format("{}.{}.{}.log", scenario.name, variant, label);
  std::ranges::replace(log, ':', '-');  // CI services refuse an artifact with a colon.
  Job job{.name = scenario.name,
          .variant = variant,
          .device = device.baseline_key,
          .device_pool = device.pool,
          .is_scenario = true,
          .program = {.command = {scenario.binary,
                                  fmt::format("--benchmark_filter=/{}/{}/", variant, device.name)},
                      .log = options.out / "logs" / log},
          .tolerances = scenario.tolerances,
          .baselines = baselines_of(scenario.name, /*is_scenario=*/true, options, suite),
          .to_record = {"update", scenario.name, "--device", device.name}};
  apply_conditions(job, options, scenario.conditions, placeholders);
  add_shared_arguments(job.to_record, options);
  for (const ScenarioSetting& setting : scenario.settings) {
    job.program.command.push_back(fmt::format("--set={}={}", setting.name, setting.value));
    job.settings["setting " + setting.name] = std::to_string(setting.value);
  }
  return job;
}

std::vector<Job> plan_scenarios(const Options& options, const Suite& suite,
                                std::vector<Scenario> scenarios, bool is_named) {
  if (scenarios.empty()) {
    if (options.settings.empty()) return {};
    throw InputError("--set changes a scenario's settings, and only commands are to run");
  }
  std::vector<Device> real_devices;  // Only on need, since it starts the machine's driver.
  const bool with_canaries = options.verb == "check" && !is_named && options.variants.empty();
  std::vector<std::string> variants = without_repeats(options.variants);
  if (variants.empty()) variants.emplace_back(kFixedVariant);
  if (with_canaries) variants.emplace_back(kCanaryVariant);

  std::vector<Job> jobs;
  for (Scenario& scenario : scenarios) {
    Placeholders placeholders(options.values, scenario.conditions.values);
    apply_settings(scenario, options.settings, placeholders);
    const auto chosen = choose_gpu(options.virtual_gpu, scenario.conditions.virtual_gpu);
    if (chosen && !scenario.has_cuda) throw InputError(kScenariosLackCuda);
    if (!chosen && real_devices.empty())
      real_devices = select_devices(options.devices, scenario.has_cuda);
    for (const Device& device : chosen ? select_devices(options.devices, *chosen) : real_devices) {
      for (const std::string& variant : variants) {
        if (!has(scenario.variants, variant)) continue;
        jobs.push_back(plan_scenario(options, suite, scenario, variant, device, placeholders));
        jobs.back().canary = with_canaries && variant == kCanaryVariant;
        if (chosen) jobs.back().program.virtual_gpu = chosen->gpu;
      }
    }
  }
  return jobs;
}

/// --name also picks a command of the suite's.
std::vector<std::string> names_in(const Options& options, const Suite& suite) {
  std::vector<std::string> names = options.scenarios;
  if (!options.name) return names;
  if (suite.find_command(*options.name) == nullptr) {
    throw InputError("--name goes with a command, as in: --name train -- ./train");
  }
  names.push_back(*options.name);
  return names;
}

}  // namespace

void add_shared_arguments(std::vector<std::string>& arguments, const Options& options) {
  const auto add = [&](const char* option, const std::string& value) {
    arguments.insert(arguments.end(), {option, value});
  };
  if (options.suite) add("--suite", *options.suite);
  if (options.baselines) add("--baselines", *options.baselines);
  const GpuChoice& gpu = options.virtual_gpu;
  if (gpu.model) add("--virtual-gpu", *gpu.model);
  if (gpu.count) add("--gpu-count", std::to_string(*gpu.count));
  for (const std::string& folder : gpu.writable) add("--writable", folder);
  if (options.world_size) add("--world-size", std::to_string(*options.world_size));
  if (options.rank) add("--rank", std::to_string(*options.rank));
  if (options.headroom) add("--headroom", fmt::format("{:g}%", 100 * *options.headroom));
  if (options.limits.steps) add("--max-steps", std::to_string(*options.limits.steps));
  for (const std::string& setting : options.settings) add("--set", setting);
}

Selection select(const Suite& suite, const std::vector<std::string>& names) {
  std::vector<std::string> valid;
  std::ranges::transform(suite.scenarios, std::back_inserter(valid), &Scenario::name);
  for (const Command& command : suite.commands) {
    if (command.is_runnable()) valid.push_back(command.name);
  }
  Selection selection;
  for (const std::string& name : names.empty() ? valid : without_repeats(names)) {
    const auto scenario = std::ranges::find(suite.scenarios, name, &Scenario::name);
    const Command* command = suite.find_command(name);
    if (scenario != suite.scenarios.end()) {
      selection.scenarios.push_back(*scenario);
    } else if (command == nullptr) {
      throw InputError(unknown_name(suite.commands.empty() ? "scenario" : "name", name, valid));
    } else if (command->is_runnable()) {
      selection.commands.push_back(*command);
    } else {
      throw InputError(
          fmt::format("{0}: '{1}' has no 'command'; add one, or give it as in: "
                      "--name {1} -- ./train",
                      command->place, printable(name)));
    }
  }
  if (valid.empty()) {
    throw InputError(suite.file.string() +
                     ": has no scenarios, and no [commands.NAME] with a 'command' to run");
  }
  return selection;
}

Job job_behind(const RunResult& run, const Options& options, const Suite& suite) {
  const auto scenario = std::ranges::find(suite.scenarios, run.name, &Scenario::name);
  const Command* command = suite.find_command(run.name);
  std::optional<double> headroom = command == nullptr ? std::nullopt : command->conditions.headroom;
  if (scenario != suite.scenarios.end()) headroom = scenario->conditions.headroom;
  return {.name = run.name,
          .variant = run.variant,
          .device = run.device,
          .headroom = either(options.headroom, headroom),
          .tolerances = suite.tolerances_of(run.name),
          .baselines = baselines_of(run.name, run.command.empty(), options, suite)};
}

std::vector<Job> plan(const Options& options) {
  const Suite suite = installation::load_suite(options);
  if (!options.command.empty()) return {plan_typed_command(options, suite)};

  const std::vector<std::string> names = names_in(options, suite);
  const Selection selection = select(suite, names);
  check_variants(selection, options, !names.empty());
  std::vector<Job> jobs = plan_scenarios(options, suite, selection.scenarios, !names.empty());
  if (options.variants.empty() || has(options.variants, kFixedVariant)) {
    Options for_commands = options;
    for_commands.settings.clear();
    if (!selection.scenarios.empty()) for_commands.devices.clear();  // They are the scenarios'.
    for (const Command& command : selection.commands) {
      jobs.push_back(plan_listed_command(for_commands, suite, command));
    }
  }
  if (jobs.empty()) throw InputError("no scenario has the variant 'fixed'");
  for (const Command& command : suite.commands) {
    if (!names.empty() || command.is_runnable()) continue;
    std::cerr << fmt::format("peakgate: {}: '{}' has no 'command', so it is left out\n",
                             command.place, printable(command.name));
  }
  return jobs;
}

}  // namespace peakgate
