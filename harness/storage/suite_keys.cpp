#include "storage/suite_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

using namespace toml_file;  // NOLINT(google-build-using-namespace)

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

std::int64_t read_count(const toml::node& node, std::int64_t most) {
  if (node.is_floating_point()) {  // 1.000 is one to TOML, and a thousand to many people.
    refuse(node.source(), "a count takes digits only, with no point or exponent, as in 1000");
  }
  const std::string text = text_of(node);
  return at_line_of(node, [&] { return parse_count(text, most); });
}

Bytes read_limit(const toml::node& node) {
  constexpr Bytes kSmallestWithoutUnit = 1 << 20;
  const std::string text = text_of(node);
  const Bytes bytes = at_line_of(node, [&] { return parse_limit(text); });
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

}  // namespace

void read_tolerances(const toml::node& node, Tolerances& tolerances) {
  std::vector<std::string> families;
  families.reserve(tolerances.by_family.size());
  for (const auto& [family, tolerance] : tolerances.by_family) families.push_back(family);
  for (const auto& [family, table] : entries_of(node, "tolerances", families)) {
    for (const auto& [key, value] : entries_of(*table, family, {"share", "floor", "growth"})) {
      const std::string text = text_of(*value);
      std::vector<Tolerance*> affected{&tolerances.by_family[family]};
      if (family == kHeapPool) affected.push_back(&tolerances.python_heap);
      for (Tolerance* tolerance : affected) {
        if (key == "share") {
          tolerance->share = at_line_of(*value, [&] { return parse_share(text); });
        } else {
          (key == "floor" ? tolerance->floor : tolerance->growth) =
              at_line_of(*value, [&] { return parse_size(text); });
        }
      }
    }
  }
}

void read_gpu_key(const std::string& key, const toml::node& node, GpuChoice& choice) {
  if (key == "writable") return read_writable(node, choice.writable);
  const std::string place = fmt::format("{}: {}", place_of(node.source()), key);
  if (key == "gpu_count") {
    choice.count = static_cast<int>(read_count(node, kMostGpus));
    choice.count_place = place;
    return;
  }
  choice.model = node.value_exact<std::string>().value_or("");
  if (choice.model->empty() || *choice.model != printable(*choice.model))
    refuse(node.source(), R"('virtual_gpu' must name a model or a card's file, as in "h100")");
  choice.model_place = place;
}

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
      const std::string text = text_of(*value);
      conditions.timeout = at_line_of(*value, [&] { return parse_duration(text); });
    } else if (key == "memory_limit") {
      conditions.memory_limit = read_limit(*value);
    } else if (key == "device_limit") {
      conditions.device_limit = read_limit(*value);
    } else if (key == "max_steps") {
      conditions.max_steps = read_count(*value, kMostSteps);
    } else if (key == "repeat") {
      conditions.repeat = static_cast<int>(read_count(*value, kMostRepeats));
    } else if (key == "world_size") {
      conditions.world_size = static_cast<int>(read_count(*value, kMostRanks));
    } else if (key == "rank") {
      const std::string text = text_of(*value);
      conditions.rank = at_line_of(*value, [&] { return parse_rank(text); });
    } else if (key == "headroom") {
      const std::string text = text_of(*value);
      conditions.headroom = at_line_of(*value, [&] { return parse_headroom(text); });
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

}  // namespace peakgate
