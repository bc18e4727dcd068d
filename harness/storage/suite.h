// The suite file, and what each of its scenarios says about itself. docs/suite.md has the keys.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gate/tolerance.h"

namespace peakgate {

inline constexpr const char* kSuiteFileName = "peakgate.toml";
inline constexpr std::int64_t kMostSteps = 1'000'000'000'000;
inline constexpr int kMostRepeats = 1000;
inline constexpr int kMostGpus = 16;
inline constexpr int kMostRanks = 1 << 17;

/// A virtual GPU as it is asked for. The places say where, for messages: FILE:LINE, or the option.
struct GpuChoice {
  std::optional<std::string> model;  // Or the path of a card's file.
  std::string model_place;
  std::filesystem::path folder;  // Where that path starts.
  std::optional<int> count;
  std::string count_place;
  std::vector<std::string> writable;  // Folders that a virtual run really changes, from `folder`.
};

/// How a scenario or a command is run, where the command line does not say.
struct Conditions {
  std::map<std::string, std::string> environment;
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<Bytes> memory_limit;
  std::optional<Bytes> device_limit;
  std::optional<std::int64_t> max_steps;
  std::optional<int> repeat;
  GpuChoice virtual_gpu;
  std::optional<int> world_size;
  std::optional<int> rank;
  std::optional<double> headroom;
  std::map<std::string, std::string> values;  // For each {NAME}, unless `fit` varies it.
};

/// These two throw InputError.
int parse_rank(const std::string& text);
double parse_headroom(const std::string& text);

struct ScenarioSetting {
  std::string name;
  std::int64_t value = 0;
  std::int64_t minimum = 0;
  std::string help;
};

struct Scenario {
  std::string name;
  std::filesystem::path binary;
  std::string summary;
  std::vector<std::string> variants;
  bool has_cuda = false;
  std::vector<ScenarioSetting> settings;
  std::vector<std::string> open_settings;  // NAME=VALUE, where the value has a {NAME} to be filled.
  Tolerances tolerances;
  Conditions conditions;

  /// `value` is a whole number, or a size with a unit. Throws InputError.
  void set(const std::string& setting, const std::string& value);
};

struct Command {
  std::string name;
  std::string place;               // FILE:LINE, for messages.
  std::vector<std::string> words;  // Empty if it serves only --name NAME -- COMMAND.
  std::filesystem::path folder;    // Absolute. It need not exist until the command is run.
  Tolerances tolerances;
  Conditions conditions;

  [[nodiscard]] bool is_runnable() const { return !words.empty(); }
};

struct Suite {
  std::filesystem::path file;
  Tolerances tolerances;
  GpuChoice virtual_gpu;
  std::vector<Scenario> scenarios;  // Both in the file's order.
  std::vector<Command> commands;

  /// Null if there is none of that name.
  [[nodiscard]] const Command* find_command(const std::string& name) const;

  /// Those of the scenario or command of that name.
  [[nodiscard]] const Tolerances& tolerances_of(const std::string& name) const;
};

/// `binaries` is the folder of the built scenarios; if empty, the scenarios are left out.
/// Throws InputError, naming the file, the line and the cause.
Suite read_suite(const std::filesystem::path& file, const std::filesystem::path& binaries);

/// If the current folder has no suite file: that of the nearest folder above, provided that it is
/// the caller's own file and has a command to run. Throws InputError if that file is bad.
std::optional<std::filesystem::path> find_enclosing_suite();

}  // namespace peakgate
