#include "storage/suite.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "storage/toml_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

using namespace toml_file;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kFormat = 1;

bool mentions_variable(std::string_view text) {
  return std::ranges::adjacent_find(text, [](char first, unsigned char next) {
           return first == '$' && (std::isalpha(next) != 0 || next == '{' || next == '_');
         }) != text.end();
}

std::map<std::string, std::string> read_environment(const toml::node& node) {
  std::map<std::string, std::string> environment;
  for (const auto& [name, value] : entries_of(node, "environment")) {
    if (name.empty() || name != printable(name) || name.find('=') != std::string::npos) {
      refuse(value->source(), fmt::format("'{}' cannot name a variable", name));
    }
    environment[name] = word_of(*value, "the value of " + name);
    if (mentions_variable(environment[name])) {
      refuse(value->source(),
             fmt::format("'{}' would not be expanded; write it out, or set {} in a command that is "
                         "one string, which a shell runs",
                         environment[name], name));
    }
  }
  return environment;
}

template <typename Count>
Count read_count(const toml::node& node, Count most) {
  if (node.is_floating_point()) {  // 1.000 is one to TOML, and a thousand to many people.
    refuse(node.source(), "a count takes digits only, with no point or exponent, as in 1000");
  }
  return parsed(node, count_up_to(most));
}

Bytes read_limit(const toml::node& node) {
  constexpr Bytes kSmallestWithoutUnit = 1 << 20;
  const std::string text = text_of(node);
  const Bytes bytes = parsed(node, parse_limit);
  if (bytes < kSmallestWithoutUnit && text.find_first_not_of("0123456789 ") == std::string::npos) {
    refuse(node.source(),
           fmt::format(R"(a limit of {0} is ambiguous; give its unit, as in "{0} MiB")", bytes));
  }
  const std::size_t point = text.find('.');
  if (point != std::string::npos && point > 0 && text.front() != '0' &&
      text.find_first_not_of("0123456789", point + 1) == point + 4) {
    refuse(node.source(), fmt::format("'{}' is ambiguous, since a point can mark thousands; write "
                                      "it with no point, or with other than three decimals",
                                      text));
  }
  return bytes;
}

void read_writable(const toml::node& node, std::vector<std::string>& folders) {
  if (!node.is_array()) refuse(node.source(), R"('writable' must be a list, as in ["data"])");
  for (const toml::node& entry : *node.as_array()) {
    const std::string folder = word_of(entry, "each folder of 'writable'");
    if (folder.empty() || mentions_variable(folder)) {
      refuse(entry.source(),
             "each of 'writable' must name a folder, with no variable but a first ~");
    }
    folders.push_back(folder);
  }
}

/// Changes only those that the table gives.
void read_tolerances(const toml::node& node, Tolerances& tolerances) {
  std::vector<std::string> families;
  families.reserve(tolerances.by_family.size());
  for (const auto& [family, tolerance] : tolerances.by_family) families.push_back(family);
  for (const auto& [family, table] : entries_of(node, "tolerances", families)) {
    for (const auto& [key, value] : entries_of(*table, family, {"share", "floor", "growth"})) {
      std::vector<Tolerance*> affected{&tolerances.by_family[family]};
      if (family == kHeapPool) affected.push_back(&tolerances.python_heap);
      for (Tolerance* tolerance : affected) {
        if (key == "share") {
          tolerance->share = parsed(*value, parse_share);
        } else {
          (key == "floor" ? tolerance->floor : tolerance->growth) = parsed(*value, parse_size);
        }
      }
    }
  }
}

/// `key` is virtual_gpu, gpu_count or writable.
void read_gpu_key(const std::string& key, const toml::node& node, GpuChoice& choice) {
  if (key == "writable") return read_writable(node, choice.writable);
  const std::string place = fmt::format("{}: {}", place_of(node.source()), key);
  if (key == "gpu_count") {
    choice.count = read_count(node, kMostGpus);
    choice.count_place = place;
    return;
  }
  choice.model = node.value_exact<std::string>().value_or("");
  if (choice.model->empty() || *choice.model != printable(*choice.model))
    refuse(node.source(), R"('virtual_gpu' must name a model or a card's file, as in "h100")");
  choice.model_place = place;
}

/// Reads the keys that scenarios and commands share, and returns those of `own_keys` that it has.
Entries read_shared_keys(const std::string& name, const toml::node& node,
                         const std::vector<std::string>& own_keys, Tolerances& tolerances,
                         Conditions& conditions) {
  std::vector<std::string> keys = own_keys;
  keys.insert(keys.end(), {"tolerances", "environment", "timeout", "memory_limit", "device_limit",
                           "max_steps", "repeat", "virtual_gpu", "gpu_count", "writable",
                           "world_size", "rank", "headroom", "values"});
  Entries own;
  for (const auto& [key, value] : entries_of(node, name, keys)) {
    if (key == "tolerances") {
      read_tolerances(*value, tolerances);
    } else if (key == "environment") {
      conditions.environment = read_environment(*value);
    } else if (key == "timeout") {
      conditions.timeout = parsed(*value, parse_duration);
    } else if (key == "memory_limit") {
      conditions.memory_limit = read_limit(*value);
    } else if (key == "device_limit") {
      conditions.device_limit = read_limit(*value);
    } else if (key == "max_steps") {
      conditions.max_steps = read_count(*value, kMostSteps);
    } else if (key == "repeat") {
      conditions.repeat = read_count(*value, kMostRepeats);
    } else if (key == "world_size") {
      conditions.world_size = read_count(*value, kMostRanks);
    } else if (key == "rank") {
      conditions.rank = parsed(*value, parse_rank);
    } else if (key == "headroom") {
      conditions.headroom = parsed(*value, parse_headroom);
    } else if (key == "values") {
      for (const auto& [own_name, word] : entries_of(*value, key))
        conditions.values[own_name] = word_of(*word, "the value of " + own_name);
    } else if (key == "virtual_gpu" || key == "gpu_count" || key == "writable") {
      read_gpu_key(key, *value, conditions.virtual_gpu);
    } else {
      own.emplace_back(key, value);
    }
  }
  return own;
}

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
  const std::vector<std::string> built = stems_in(binaries, ".toml");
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
    std::ranges::transform(settings, std::back_inserter(names), &ScenarioSetting::name);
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
