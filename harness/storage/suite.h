// The suite file, and what each of its scenarios says about itself. docs/formats.md has the keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/tolerance.h"

namespace peakgate {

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
  Tolerances tolerances;

  /// `value` is a whole number, or a size with a unit. Throws InputError.
  void set(const std::string& setting, const std::string& value);
};

struct Suite {
  std::filesystem::path file;
  Tolerances tolerances;
  std::vector<Scenario> scenarios;  // In the file's order.
  std::map<std::string, Tolerances> command_tolerances;

  /// Those of the scenario or command of that name.
  [[nodiscard]] const Tolerances& tolerances_of(const std::string& name) const;
};

/// `binaries` is the folder of the built scenarios; if empty, the scenarios are left out.
/// Throws InputError, naming the file, the line and the cause.
Suite read_suite(const std::filesystem::path& file, const std::filesystem::path& binaries);

}  // namespace peakgate
