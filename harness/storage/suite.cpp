#include "storage/suite.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "storage/suite_keys.h"
#include "storage/toml_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

using namespace toml_file;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kFormat = 1;

std::vector<std::string> read_words(const toml::node& node) {
  std::vector<std::string> words;
  if (node.is_string()) {
    words = {"/bin/sh", "-c", word_of(node, "'command'")};
    if (words.back().find_first_not_of(" \t\r\n") == std::string::npos) words.clear();
  } else if (node.is_array()) {
    for (const toml::node& word : *node.as_array()) {
      words.push_back(word_of(word, "each word of 'command'"));
    }
  }
  if (words.empty() || words.front().empty()) {
    refuse(node.source(), R"('command' must name a program, as in: ["python", "train.py"])");
  }
  return words;
}

Command read_command(const std::string& name, const toml::node& node, const Suite& suite) {
  if (!node.is_table()) {
    refuse(node.source(), fmt::format("'{}' must be a table, as [commands.train] begins one, with "
                                      "the command line under the key 'command'",
                                      name));
  }
  Command command{.name = name,
                  .place = place_of(node.source()),
                  .folder = fs::absolute(suite.file).parent_path(),
                  .tolerances = suite.tolerances,
                  .conditions = {.virtual_gpu = suite.virtual_gpu}};
  for (const auto& [key, value] : read_shared_keys(name, node, {"command", "folder"},
                                                   command.tolerances, command.conditions)) {
    if (key == "command") {
      command.words = read_words(*value);
    } else if (node.as_table()->contains("command")) {
      command.folder /= word_of(*value, "'folder'");
    } else {
      refuse(value->source(), "'folder' goes with a 'command', and there is none");
    }
  }
  if (!command.is_runnable()) return command;
  at_line_of(node, [&] { checked_name(name); });
  if (name.starts_with('-')) refuse(node.source(), fmt::format("'{}' looks like an option", name));
  return command;
}

std::vector<std::string> built_scenarios(const fs::path& binaries) {
  std::vector<std::string> names;
  std::error_code none_built;
  for (const fs::directory_entry& entry : fs::directory_iterator(binaries, none_built)) {
    if (entry.path().extension() == ".toml") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

/// Reads what the binary's --describe printed when it was built.
Scenario read_description(const std::string& name, const fs::path& binary) {
  toml::table description = read_toml(binary.string() + ".toml");
  Scenario scenario{.name = name,
                    .binary = binary,
                    .summary = description["summary"].value_or(""),
                    .has_cuda = description["cuda"].value_or(false)};
  for (std::size_t i = 0; description["variants"][i]; ++i) {
    scenario.variants.emplace_back(description["variants"][i].value_or(""));
  }
  for (std::size_t i = 0; description["settings"][i]; ++i) {
    const auto setting = description["settings"][i];
    scenario.settings.push_back({.name = setting["name"].value_or(""),
                                 .value = setting["value"].value_or(std::int64_t{0}),
                                 .minimum = setting["minimum"].value_or(std::int64_t{0}),
                                 .help = setting["help"].value_or("")});
  }
  return scenario;
}

Scenario read_scenario(const std::string& name, const toml::node& node, const Suite& suite,
                       const fs::path& binaries) {
  if (const Command* twin = suite.find_command(name); twin != nullptr && twin->is_runnable()) {
    refuse(node.source(), fmt::format("'{}' also names a command, at {}; rename that, since a "
                                      "baseline belongs to a name",
                                      name, twin->place));
  }
  const std::vector<std::string> built = built_scenarios(binaries);
  if (built.empty()) {
    refuse(node.source(),
           "this peakgate was built without the bundled scenarios, which need LibTorch; run "
           "scripts/peakgate in a clone, or install with PEAKGATE_SCENARIOS=ON and "
           "PEAKGATE_LIBTORCH set. Your own programs go under [commands.NAME]");
  }
  if (std::ranges::count(built, name) == 0) {
    refuse(node.source(), unknown_name("scenario", name, built));
  }
  Scenario scenario = read_description(name, binaries / name);
  scenario.tolerances = suite.tolerances;
  scenario.conditions.virtual_gpu = suite.virtual_gpu;
  for (const auto& [key, table] :
       read_shared_keys(name, node, {"settings"}, scenario.tolerances, scenario.conditions)) {
    for (const auto& entry : entries_of(*table, key)) {
      const std::string text = text_of(*entry.second);
      if (text.starts_with('{')) {
        scenario.open_settings.push_back(entry.first + "=" + text);
      } else {
        at_line_of(*entry.second, [&] { scenario.set(entry.first, text); });
      }
    }
  }
  return scenario;
}

void check_format(const toml::table& root, const fs::path& file) {
  const toml::node* format = root.get("format");
  if (format == nullptr) {
    throw InputError(fmt::format("{}: has no 'format'; start it with: format = 1", file.string()));
  }
  if (!format->is_integer() || format->value_or(0) < 1) {
    refuse(format->source(), "'format' must be a whole number, as in: format = 1");
  }
  if (format->as_integer()->get() > kFormat) {
    refuse(format->source(),
           fmt::format("has a newer format than {}, which this peakgate reads; upgrade peakgate",
                       kFormat));
  }
}

}  // namespace

int parse_rank(const std::string& text) {
  return text == "0" ? 0 : static_cast<int>(parse_count(text, kMostRanks - 1));
}

double parse_headroom(const std::string& text) {
  const double share = parse_share(text);
  if (share >= 1) throw InputError(fmt::format("'{}' would leave nothing to use", printable(text)));
  return share;
}

void Scenario::set(const std::string& setting, const std::string& value) {
  const auto found = std::ranges::find(settings, setting, &ScenarioSetting::name);
  if (found == settings.end()) {
    std::vector<std::string> names;
    names.reserve(settings.size());
    for (const ScenarioSetting& known : settings) names.push_back(known.name);
    throw InputError(unknown_name(name + " setting", setting, names));
  }
  std::int64_t number = -1;
  try {
    number = parse_size(value);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the complaint below fits better.
  }
  if (number < found->minimum) {
    throw InputError(fmt::format("setting '{}' must be a whole number of at least {}, not '{}'",
                                 setting, found->minimum, printable(value)));
  }
  found->value = number;
}

const Command* Suite::find_command(const std::string& name) const {
  const auto found = std::ranges::find(commands, name, &Command::name);
  return found == commands.end() ? nullptr : &*found;
}

const Tolerances& Suite::tolerances_of(const std::string& name) const {
  const auto scenario = std::ranges::find(scenarios, name, &Scenario::name);
  if (scenario != scenarios.end()) return scenario->tolerances;
  const Command* command = find_command(name);
  return command == nullptr ? tolerances : command->tolerances;
}

Suite read_suite(const fs::path& file, const fs::path& binaries) {
  const toml::table root = read_toml(file);
  if (root.contains("format")) check_format(root, file);  // A later format may have other keys.
  entries_of(
      root, "the suite",
      {"format", "virtual_gpu", "gpu_count", "writable", "tolerances", "scenarios", "commands"});
  check_format(root, file);

  Suite suite{.file = file, .virtual_gpu = {.folder = file.parent_path()}};
  for (const char* key : {"virtual_gpu", "gpu_count", "writable"}) {
    if (const toml::node* value = root.get(key)) read_gpu_key(key, *value, suite.virtual_gpu);
  }
  if (const toml::node* tolerances = root.get("tolerances")) {
    read_tolerances(*tolerances, suite.tolerances);
  }
  if (const toml::node* commands = root.get("commands")) {
    for (const auto& [name, command] : entries_of(*commands, "commands")) {
      suite.commands.push_back(read_command(name, *command, suite));
    }
  }
  if (const toml::node* scenarios = root.get("scenarios"); scenarios && !binaries.empty()) {
    for (const auto& [name, scenario] : entries_of(*scenarios, "scenarios")) {
      suite.scenarios.push_back(read_scenario(name, *scenario, suite, binaries));
    }
  }
  return suite;
}

std::optional<fs::path> find_enclosing_suite() {
  fs::path up;
  for ([[maybe_unused]] const fs::path& level : fs::current_path()) {
    fs::path file = up / kSuiteFileName;
    if (struct stat status{}; stat(file.c_str(), &status) == 0) {
      // Anyone can leave a file in a folder such as /tmp, and its commands would run as the caller.
      if (up.empty() || status.st_uid != geteuid()) break;
      if (std::ranges::none_of(read_suite(file, {}).commands, &Command::is_runnable)) break;
      return file;
    }
    up /= "..";
  }
  return std::nullopt;
}

}  // namespace peakgate
