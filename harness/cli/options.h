// The command line, parsed.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runner/collect.h"
#include "storage/suite.h"

namespace peakgate {

/// The verbs that parse their own arguments, and their lines in the help.
inline constexpr auto kPythonVerbs = std::to_array<std::pair<const char*, const char*>>({
    {"report", "Draw the page, the plots and the files for CI from results"},
    {"history", "Keep results by commit, and mark where they changed"},
    {"bisect", "Find the first commit that fails the gate"},
});

struct CardOptions {
  int device = 0;
  std::optional<std::filesystem::path> file;
  std::optional<std::string> shown;
  bool lists = false;
};

struct Options {
  std::string verb;
  std::vector<std::string> scenarios;  // And the suite's commands.
  std::vector<std::string> variants;
  std::vector<std::string> devices;
  std::vector<std::string> settings;  // NAME=VALUE
  std::optional<std::string> name;
  std::vector<std::string> command;  // What follows "--".
  std::vector<std::string> inputs;   // Results, or the folders that have them.
  std::vector<std::string> from;
  std::filesystem::path out = "peakgate-out";
  std::optional<std::filesystem::path> baselines;
  std::optional<std::filesystem::path> suite;
  GpuChoice virtual_gpu;
  CardOptions card;
  std::vector<std::string> cards;     // For `fit`, which takes several.
  std::vector<std::string> varied;    // NAME=VALUES
  std::optional<Environment> values;  // What `fit` has chosen of those for one trial.
  std::optional<int> world_size;
  std::optional<int> rank;
  std::optional<double> headroom;
  Limits limits;
  std::optional<Bytes> memory_capacity;
  std::optional<Bytes> device_capacity;
  std::optional<std::int64_t> epoch_steps;
  std::optional<int> repeat;
  bool update = false;
  bool explain = false;
  bool markdown = false;
  bool stacks = false;
  bool no_rerun = false;
  bool no_report = false;

  /// Whether the names and devices that were given, if any, include those of a stored run.
  [[nodiscard]] bool picks(const std::string& run_name, const std::string& device) const;
};

/// Empty if it has printed help or the version. Throws InputError.
std::optional<Options> parse_options(std::vector<std::string> arguments);

}  // namespace peakgate
