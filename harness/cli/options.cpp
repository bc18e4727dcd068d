#include "cli/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "storage/suite.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

/// Adds an option whose text goes through `parse` into `value`, and names it in any complaint.
template <typename Parse = std::identity>
void add_value(CLI::App& app, const std::string& option, const std::string& placeholder,
               const std::string& help, auto& value, Parse parse = {}) {
  const auto receive = [option, &value, parse](const std::string& text) {
    try {
      if (text.empty()) throw InputError("it is empty");
      value = parse(text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", option, error.what()));
    }
  };
  app.add_option_function<std::string>(option, receive, help)->type_name(placeholder);
}

/// Takes one word each time that it is given.
CLI::Option* add_repeated(CLI::App& app, const std::string& option, const std::string& placeholder,
                          const std::string& help, std::vector<std::string>& values) {
  return app.add_option(option, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void add_list(CLI::App& app, const std::string& option, const std::string& placeholder,
              const std::string& help, std::vector<std::string>& values) {
  add_repeated(app, option, placeholder, help, values)->delimiter(',');
}

void add_suite_option(CLI::App& app, Options& options) {
  add_value(app, "--suite", "FILE",
            "Commands, scenarios and tolerances [the project's peakgate.toml]", options.suite);
}

void add_gpu_count_option(CLI::App& app, GpuChoice& choice) {
  add_value(app, "--gpu-count", "N", "How many virtual GPUs there are [1]", choice.count,
            count_up_to(kMostGpus));
}

void add_virtual_gpu_options(CLI::App& app, GpuChoice& choice) {
  add_value(app, "--virtual-gpu", "MODEL",
            "Run CUDA with no GPU, as on h100, another model or a card's file; or none",
            choice.model);
  add_gpu_count_option(app, choice);
}

void add_output_options(CLI::App& app, Options& options) {
  add_value(app, "--out", "DIR", "Where the result and report go [./peakgate-out]", options.out);
  add_suite_option(app, options);
  app.add_flag("--stacks", options.stacks, "Show each site's whole stack");
  app.add_flag("--no-report", options.no_report, "Skip the plots and the page");
}

void add_verdict_options(CLI::App& app, Options& options) {
  add_value(app, "--baselines", "DIR",
            "[baselines beside the suite; ./baselines for a command not in it]", options.baselines);
  add_output_options(app, options);
}

void add_init(CLI::App& parent, Options& options) {
  CLI::App& app =
      *parent.add_subcommand("init", "Write a suite file and a CI workflow; replaces nothing");
  app.footer(
      "Examples:\n  peakgate init -- python train.py --epochs 4\n"
      "  peakgate init --virtual-gpu h100 -- python train.py\n"
      "  peakgate init --name nightly -- build/train");
  add_value(app, "--name", "NAME", "Names the command after -- [after its script or program]",
            options.name, checked_name);
  add_virtual_gpu_options(app, options.virtual_gpu);
}

void add_card(CLI::App& parent, CardOptions& card) {
  CLI::App& app = *parent.add_subcommand("card", "Describe a real GPU in a file for --virtual-gpu");
  app.footer("Examples:\n  peakgate card our-gpu.toml\n  peakgate card --list");
  add_value(app, "FILE", "", "A new file to write [standard output]", card.file);
  app.add_option("--device", card.device, "Which GPU, as CUDA numbers them [0]")
      ->type_name("N")
      ->check(CLI::Range(0, kMostGpus - 1).description(""));
  add_value(app, "--show", "CARD", "Print a bundled card or a file, with every attribute",
            card.shown);
  app.get_option("--show")->excludes("FILE", "--device");
  app.add_flag("--list", card.lists, "Show the bundled cards")
      ->excludes("FILE", "--device", "--show");
}

void add_rules(CLI::App& parent, Options& options) {
  CLI::App& app =
      *parent.add_subcommand("rules", "List the rules that judge a run, or explain one");
  app.footer("Examples:\n  peakgate rules\n  peakgate rules python_drift");
  add_value(app, "NAME", "", "The rule to explain", options.name);
  app.add_flag("--markdown", options.markdown, "Print them all, as the manual's page")
      ->excludes("NAME");
}

void add_join(CLI::App& parent, Options& options) {
  CLI::App& app =
      *parent.add_subcommand("join", "Give one verdict on the nodes of a distributed job");
  app.footer(
      "Example, once each node has done `peakgate run --name train --out nodeN -- torchrun ...`:\n"
      "  peakgate join node0 node1");
  app.add_option("DIR", options.inputs, "Each node's --out")->required()->type_name("");
  app.add_flag("--update", options.update, "Record the baseline instead of gating");
  add_verdict_options(app, options);
}

/// What to run, and within which limits.
void add_job_options(CLI::App& app, Options& options) {
  app.add_option("NAME", options.scenarios, "The suite's commands and scenarios to run [all]")
      ->type_name("");
  add_list(app, "--variant", "V", "Variant, or several with commas [fixed]", options.variants);
  add_list(app, "--device", "D", "cpu, cuda[:N], or for C++, sim (simulated) [all there are]",
           options.devices);
  add_repeated(app, "--writable", "DIR",
               "A folder that a virtual run or a trial may really change; may be repeated",
               options.virtual_gpu.writable);
  add_list(app, "--set", "NAME=VALUE", "Change a scenario's setting", options.settings);
  add_value(app, "--name", "NAME", "Names the command after -- and its baseline", options.name,
            checked_name);
  add_value(app, "--timeout", "TIME", "End a run after this long, as in 90s or 10m",
            options.limits.time, parse_duration);
  add_value(app, "--memory-limit", "SIZE", "Bound the resident memory of the process tree",
            options.limits.memory, parse_limit);
  add_value(app, "--device-limit", "SIZE", "Bound the memory of each GPU or sim device",
            options.limits.device, parse_limit);
  add_value(app, "--epoch-steps", "N",
            "Training steps in a real epoch, for the forecast [as measured]", options.epoch_steps,
            count_up_to(kMostSteps));
  add_value(app, "--max-steps", "N", "End the program cleanly after this many training steps",
            options.limits.steps, count_up_to(kMostSteps));
  add_value(app, "--world-size", "N", "Run one process as one rank of so many", options.world_size,
            count_up_to(kMostRanks));
  add_value(app, "--rank", "R", "Which rank that is [0]", options.rank, parse_rank);
  add_value(app, "--headroom", "SHARE", "The share of the card that must stay free, as in 10%",
            options.headroom, parse_headroom);
}

void add_fit(CLI::App& parent, Options& options) {
  CLI::App& app =
      *parent.add_subcommand("fit", "Find the largest value, or the cards, that a job fits");
  app.footer(
      "Examples:\n"
      "  peakgate fit --virtual-gpu h100 --vary batch=1..512 -- python train.py --batch {batch}\n"
      "  peakgate fit --virtual-gpu l4,h100 --vary batch=8..512:8 --vary type=fp32,bf16 train\n"
      "  peakgate fit --virtual-gpu all -- python train.py\n"
      "  peakgate fit --memory-limit 8GiB --vary batch=1..512 -- ./train {batch}\n\n"
      "Exit codes: 0 something fits, 1 nothing does, 2 bad input, 3 a trial failed.");
  add_repeated(app, "--vary", "NAME=VALUES",
               "What {NAME} stands for: LOW..HIGH[:STEP] to search, or A,B to compare",
               options.varied);
  add_list(app, "--virtual-gpu", "MODEL",
           "Cards to try with no GPU: h100, several with commas, or all", options.cards);
  add_gpu_count_option(app, options.virtual_gpu);
  add_job_options(app, options);
  add_output_options(app, options);
}

void add_measuring_verb(CLI::App& parent, Options& options, const std::string& verb,
                        const std::string& summary) {
  CLI::App& app = *parent.add_subcommand(verb, summary);
  app.footer(
      fmt::format("Examples:\n  peakgate {0}                  # all that peakgate.toml lists\n"
                  "  peakgate {0} profiler_leak --device cpu\n"
                  "  peakgate {0} --name train -- python train.py --epochs 4\n"
                  "  peakgate {0} --virtual-gpu h100 --name train -- python train.py\n\n"
                  "An option wins over the suite file.",
                  verb));
  add_job_options(app, options);
  add_virtual_gpu_options(app, options.virtual_gpu);
  add_verdict_options(app, options);
  add_value(app, "--memory-capacity", "SIZE",
            "Host memory to forecast for [the limit, else the machine's]", options.memory_capacity,
            parse_limit);
  add_value(app, "--device-capacity", "SIZE",
            "Device memory to forecast for [the limit, else the GPU's]", options.device_capacity,
            parse_limit);
  add_value(app, "--repeat", "N", "Runs of each program [3 for update, else 1]", options.repeat,
            count_up_to(kMostRepeats));
  app.add_flag("--explain", options.explain,
               "Name who holds the memory; runs a Python program once more");
  app.add_flag("--no-rerun", options.no_rerun, "Do not confirm a noisy failure by a second run");
}

void refuse_unknown_verb(CLI::App& app, const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front().starts_with('-')) return;
  std::vector<std::string> verbs;
  for (const CLI::App* verb : app.get_subcommands({})) verbs.push_back(verb->get_name());
  if (std::ranges::count(verbs, arguments.front()) == 0) {
    throw InputError(unknown_name("verb", arguments.front(), verbs));
  }
}

}  // namespace

bool Options::picks(const std::string& run_name, const std::string& device) const {
  return name.value_or(run_name) == run_name &&
         (scenarios.empty() || std::ranges::count(scenarios, run_name) > 0) &&
         (devices.empty() || std::ranges::count(devices, device) > 0);
}

std::optional<Options> parse_options(std::vector<std::string> arguments) {
  Options options{.virtual_gpu = {.model_place = "--virtual-gpu", .count_place = "--gpu-count"}};
  CLI::App app(
      "Measures the memory of PyTorch and LibTorch training, and gates it against baselines.",
      "peakgate");
  app.set_version_flag("--version", "peakgate " PEAKGATE_VERSION);
  app.footer(
      "Example:\n  peakgate init -- python train.py\n  peakgate update\n  peakgate check\n\n"
      "Exit codes: 0 passed, 1 regression or out of memory, 2 bad input, 3 could not judge.");
  app.require_subcommand(0, 1);
  add_init(app, options);
  CLI::App& list = *app.add_subcommand("list", "Show the suite's commands and scenarios");
  list.footer("Examples:\n  peakgate list\n  peakgate list cached_eval_outputs");
  list.add_option("NAME", options.scenarios, "Show these, with a scenario's settings")
      ->type_name("");
  add_suite_option(list, options);
  add_measuring_verb(app, options, "check", "Gate against the baselines");
  add_measuring_verb(app, options, "update", "Record the baselines");
  add_measuring_verb(app, options, "run", "Measure; needs no baseline");
  add_repeated(*app.get_subcommand("update"), "--from", "RESULT",
               "Take the figures from a result, as from CI; may be repeated", options.from);
  for (const char* verb : {"check", "run"}) {
    add_repeated(*app.get_subcommand(verb), "--from", "DIR",
                 "Run nothing, and take the recording in an earlier --out", options.from);
  }
  add_fit(app, options);
  add_join(app, options);
  CLI::App& diff = *app.add_subcommand("diff", "Compare two results, or a baseline and a result");
  diff.footer("Example:\n  peakgate diff baselines/cpu/train.json peakgate-out");
  diff.add_option("FILE", options.inputs, "The earlier and the later")
      ->required()
      ->expected(2)
      ->type_name("");
  add_suite_option(diff, options);
  for (const auto& [verb, summary] : kPythonVerbs) app.add_subcommand(verb, summary);
  add_rules(app, options);
  add_card(app, options.card);
  app.add_subcommand("doctor", "Prove what can be measured on this machine")
      ->footer("Example:\n  peakgate doctor");

  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    options.command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    if (options.command.empty()) throw InputError("there is no command after --");
  }
  refuse_unknown_verb(app, arguments);
  std::ranges::reverse(arguments);  // As CLI11 takes them.
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(printable(error.what()) + "; see --help");
  }
  if (app.get_subcommands().empty()) throw InputError("no verb was given\n\n" + app.help());
  options.verb = app.get_subcommands().front()->get_name();
  if (!options.inputs.empty() && !options.command.empty()) {
    throw InputError(options.verb + " runs no command");
  }
  return options;
}

}  // namespace peakgate
