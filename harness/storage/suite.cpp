#include "storage/suite.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kFormat = 1;

[[noreturn]] void refuse(const toml::source_region& where, std::string_view complaint) {
  throw InputError(fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line,
                               printable(complaint)));
}

/// Runs `action`, and puts the node's place in front of any complaint that it has.
template <typename Action>
auto at_line_of(const toml::node& node, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse(node.source(), error.what());
  }
}

toml::table read_toml(const fs::path& file) {
  try {
    return toml::parse(read_text_file(file), file.string());
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

using Entries = std::vector<std::pair<std::string, const toml::node*>>;

/// In the file's order.
Entries entries_of(const toml::node& node, std::string_view what) {
  if (!node.is_table()) refuse(node.source(), fmt::format("'{}' must be a table", what));
  Entries entries;
  for (const auto& [key, value] : *node.as_table()) entries.emplace_back(key.str(), &value);
  std::ranges::stable_sort(entries, {},
                           [](const auto& e) { return e.second->source().begin.line; });
  return entries;
}

Entries entries_of(const toml::node& node, std::string_view what,
                   const std::vector<std::string>& valid_keys) {
  Entries entries = entries_of(node, what);
  for (const auto& [key, value] : entries) {
    if (std::ranges::count(valid_keys, key) == 0) {
      refuse(value->source(), unknown_name("key", key, valid_keys));
    }
  }
  return entries;
}

/// Numbers and strings both go to the parsers, which say what is wrong with them.
std::string text_of(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
  refuse(node.source(), "expected a number or a string");
}

void read_tolerances(const toml::node& node, Tolerances& tolerances) {
  std::vector<std::string> families;
  families.reserve(tolerances.by_family.size());
  for (const auto& [family, tolerance] : tolerances.by_family) families.push_back(family);
  for (const auto& [family, table] : entries_of(node, "tolerances", families)) {
    Tolerance& tolerance = tolerances.by_family[family];
    for (const auto& [key, value] : entries_of(*table, family, {"share", "floor", "growth"})) {
      const std::string text = text_of(*value);
      if (key == "share") {
        tolerance.share = at_line_of(*value, [&] { return parse_share(text); });
      } else {
        (key == "floor" ? tolerance.floor : tolerance.growth) =
            at_line_of(*value, [&] { return parse_size(text); });
      }
    }
  }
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
  const Entries entries = entries_of(node, name, {"settings", "tolerances"});
  const std::vector<std::string> built = built_scenarios(binaries);
  if (std::ranges::count(built, name) == 0) {
    refuse(node.source(), unknown_name("scenario", name, built));
  }
  Scenario scenario = read_description(name, binaries / name);
  scenario.tolerances = suite.tolerances;
  for (const auto& [key, table] : entries) {
    if (key == "tolerances") {
      read_tolerances(*table, scenario.tolerances);
      continue;
    }
    for (const auto& entry : entries_of(*table, key)) {
      const std::string text = text_of(*entry.second);
      at_line_of(*entry.second, [&] { scenario.set(entry.first, text); });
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

const Tolerances& Suite::tolerances_of(const std::string& name) const {
  const auto scenario = std::ranges::find(scenarios, name, &Scenario::name);
  if (scenario != scenarios.end()) return scenario->tolerances;
  const auto command = command_tolerances.find(name);
  return command == command_tolerances.end() ? tolerances : command->second;
}

Suite read_suite(const fs::path& file, const fs::path& binaries) {
  const toml::table root = read_toml(file);
  if (root.contains("format")) check_format(root, file);  // A later format may have other keys.
  entries_of(root, "the suite", {"format", "tolerances", "scenarios", "commands"});
  check_format(root, file);

  Suite suite{.file = file};
  if (const toml::node* tolerances = root.get("tolerances")) {
    read_tolerances(*tolerances, suite.tolerances);
  }
  if (const toml::node* commands = root.get("commands")) {
    for (const auto& [name, command] : entries_of(*commands, "commands")) {
      Tolerances& own = suite.command_tolerances[name] = suite.tolerances;
      for (const auto& [key, table] : entries_of(*command, name, {"tolerances"})) {
        read_tolerances(*table, own);
      }
    }
  }
  if (const toml::node* scenarios = root.get("scenarios"); scenarios && !binaries.empty()) {
    for (const auto& [name, scenario] : entries_of(*scenarios, "scenarios")) {
      suite.scenarios.push_back(read_scenario(name, *scenario, suite, binaries));
    }
  }
  return suite;
}

}  // namespace peakgate
