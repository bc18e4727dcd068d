#include "storage/card_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "storage/toml_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

using namespace toml_file;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kFormat = 1;
constexpr std::size_t kLongestName = 255;  // As cudaDeviceProp has room for.
constexpr std::int64_t kMiB = std::int64_t{1} << 20;
constexpr std::int64_t kMostMemory = kMiB << 20;  // A virtual GPU takes address space to match.
constexpr std::array kOrigins{"published", "measured", "virtual"};

const toml::node& required(const toml::table& table, std::string_view key, const fs::path& file) {
  const toml::node* node = table.get(key);
  if (node == nullptr) throw InputError(fmt::format("{}: has no '{}'", file.string(), key));
  return *node;
}

std::int64_t read_number(const toml::node& node, std::string_view key, std::int64_t least) {
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  const std::int64_t number = node.value_exact<std::int64_t>().value_or(-1);
  if (number < least || number > kMost) {
    refuse(node.source(),
           fmt::format("'{}' must be a whole number from {} to {}", key, least, kMost));
  }
  return number;
}

std::string read_text(const toml::node& node, std::string_view key) {
  if (!node.is_string()) refuse(node.source(), fmt::format("'{}' must be text in quotes", key));
  return node.as_string()->get();
}

std::string read_name(const toml::node& node) {
  std::string name = read_text(node, "name");
  if (name.empty() || name.size() > kLongestName || name != printable(name) || name[0] == ' ') {
    refuse(node.source(), fmt::format("'name' must be one line of 1 to {} bytes, with no space "
                                      "at its start",
                                      kLongestName));
  }
  return name;
}

CardOrigin read_origin(const toml::node& node) {
  const std::string text = read_text(node, "origin");
  const auto* found = std::ranges::find(kOrigins, text);
  if (found == kOrigins.end()) {
    refuse(node.source(), unknown_name("origin", text, {kOrigins.begin(), kOrigins.end()}));
  }
  return static_cast<CardOrigin>(found - kOrigins.begin());
}

/// A number below a MiB has surely lost its unit.
std::int64_t read_size(const toml::node& node, std::string_view key) {
  std::int64_t bytes = 0;
  try {
    bytes = parse_size(node.is_integer() ? text_of(node) : node.value_or(std::string("?")));
  } catch (const InputError&) {
    bytes = -1;
  }
  if (bytes != 0 && (bytes < kMiB || bytes > kMostMemory)) {
    refuse(node.source(), fmt::format(R"('{}' must be a size from 1 MiB to 1 TiB, in bytes or )"
                                      R"(with a unit, as in "520 MiB")",
                                      key));
  }
  return bytes;
}

std::map<int, int> read_attributes(const toml::node& node, const fs::path& file) {
  std::vector<std::string> names;
  names.reserve(kCardAttributes.size());
  for (const CardAttribute& attribute : kCardAttributes) names.emplace_back(attribute.name);
  entries_of(node, "attributes", names);
  const toml::table& table = *node.as_table();
  std::map<int, int> attributes;
  for (const auto& [number, name, usual, least] : kCardAttributes) {
    attributes[number] =
        usual && !table.contains(name)
            ? *usual
            : static_cast<int>(read_number(required(table, name, file), name, least));
  }
  return attributes;
}

/// Only prose keeps its lines: TOML drops a first line end, and "<<<<<<<" would read as a conflict.
std::string quoted(const std::string& text) {
  auto style = toml::format_flags::allow_unicode_strings;
  if (!text.starts_with('\n') && text.find_first_of("<=>") == std::string::npos) {
    style |= toml::format_flags::allow_multi_line_strings;
  }
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), style);
  return out.str();
}

}  // namespace

CardFile read_card_file(const fs::path& file) {
  const toml::table root = read_toml(file);
  const toml::node& format = required(root, "format", file);
  if (read_number(format, "format", 1) > kFormat) {  // A later format may have other keys.
    refuse(format.source(),
           fmt::format("has a newer format than {}, which this peakgate reads; upgrade peakgate",
                       kFormat));
  }
  entries_of(root, "the card",
             {"format", "name", "origin", "memory", "context", "source", "attributes"});

  CardFile result;
  Card& card = result.card;
  card.name = read_name(required(root, "name", file));
  card.memory = read_size(required(root, "memory", file), "memory");
  const toml::node& context = required(root, "context", file);
  card.context = read_size(context, "context");
  if (card.context >= card.memory) refuse(context.source(), "'context' must be less than 'memory'");
  card.attributes = read_attributes(required(root, "attributes", file), file);
  if (const toml::node* origin = root.get("origin")) result.origin = read_origin(*origin);
  if (const toml::node* source = root.get("source")) result.source = read_text(*source, "source");
  return result;
}

std::string card_file_text(const CardFile& file) {
  const Card& card = file.card;
  std::string text = fmt::format(
      "format = {}\nname = {}\norigin = \"{}\"\nmemory = {}  # {}\ncontext = {}  # {}\n"
      "source = {}\n\n[attributes]\n",
      kFormat, quoted(card.name), name_of(file.origin), card.memory, format_size(card.memory),
      card.context, format_size(card.context), quoted(file.source));
  for (const CardAttribute& attribute : kCardAttributes) {
    text += fmt::format("{} = {}\n", attribute.name, card.attributes.at(attribute.number));
  }
  return text;
}

std::string name_of(CardOrigin origin) { return kOrigins.at(static_cast<std::size_t>(origin)); }

}  // namespace peakgate
