// From the options and the suite to the list of runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/result.h"
#include "cli/options.h"
#include "runner/measure.h"
#include "storage/suite.h"

namespace peakgate {

struct Job {
  std::string name;
  std::string variant = kFixedVariant;
  std::string device = "cpu";  // For a command, until it is seen to use a GPU.
  std::string device_pool;     // What a scenario must be seen to use, if anything.
  bool is_scenario = false;
  bool canary = false;
  Program program;
  std::optional<int> repeat;
  Environment settings;
  Environment values;  // Those that filled a {NAME}.
  std::optional<double> headroom;
  Tolerances tolerances;
  std::filesystem::path baselines;
  std::vector<std::string> to_record;  // The arguments that record its baseline.
};

struct Selection {
  std::vector<Scenario> scenarios;
  std::vector<Command> commands;
};

/// What is named, in that order, or else all that can be run. Throws InputError if that is nothing.
Selection select(const Suite& suite, const std::vector<std::string>& names);

/// Adds the options, beside those that pick a run, that recording its baseline would need too.
void add_shared_arguments(std::vector<std::string>& arguments, const Options& options);

/// For a run that was measured elsewhere: its tolerances, and where its baseline is.
Job job_behind(const RunResult& run, const Options& options, const Suite& suite);

/// Scenarios come before commands. Throws InputError.
std::vector<Job> plan(const Options& options);

}  // namespace peakgate
