#include "storage/toml_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <sstream>

#include "support/files.h"
#include "support/text.h"

namespace peakgate::toml_file {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMostMiB = 4;
constexpr const char* kQuotesHint =
    R"(; text, and a number with a unit, need plain quotes, as in "1.5 GiB")";

/// Where the comment or string that begins at `start` ends; `start` itself if none begins there.
std::size_t end_of_text_at(std::string_view text, std::size_t start) {
  const char first = text[start];
  if (first == '#') return std::min(text.find('\n', start), text.size()) - 1;
  if (first != '"' && first != '\'') return start;
  const std::string_view quotes =
      text.substr(start, text.substr(start, 3) == std::string(3, first) ? 3 : 1);
  std::size_t end = start + quotes.size();
  while (end < text.size() && !text.substr(end).starts_with(quotes)) {
    end += first == '"' && text[end] == '\\' ? 2 : 1;
  }
  return std::min(text.find_first_not_of(first, end), text.size()) - 1;
}

/// A key's parts could use up the parser's stack, and a letter beyond ASCII takes it down a path
/// that it declares to be unreachable.
void refuse_what_harms_the_parser(const fs::path& file, std::string_view text) {
  constexpr int kMostParts = 16;
  int parts = 1;
  for (std::size_t i = 0; i < text.size(); i = end_of_text_at(text, i) + 1) {
    if (text[i] == '\n' || text[i] == '=' || text[i] == ',') parts = 1;
    const int length = std::countl_one(static_cast<unsigned char>(text[i]));
    if (length == 0 && (text[i] != '.' || ++parts <= kMostParts)) continue;
    const std::string fault = length == 0 ? fmt::format("a key of more than {} parts", kMostParts)
                                          : fmt::format("'{}', which is not ASCII, outside quotes",
                                                        printable(text.substr(i, length)));
    throw InputError(fmt::format("{}:{}: has {}{}", file.string(),
                                 std::ranges::count(text.substr(0, i), '\n') + 1, fault,
                                 kQuotesHint));
  }
}

/// The parser's own words for a value without its quotes do not say so.
std::string hint_for(const toml::parse_error& error, const std::string& text) {
  if (error.description().find("redefine") != std::string_view::npos) return "";
  const toml::source_position position = error.source().begin;
  std::istringstream lines(text);
  std::string line;
  for (toml::source_index i = 0; i < position.line; ++i) std::getline(lines, line);
  const std::size_t equals = line.substr(0, position.column - 1).rfind('=');
  const std::size_t value = line.find_first_not_of(" \t", equals + 1);
  if (equals == std::string::npos || value == std::string::npos) return "";
  const bool is_bare = std::isalnum(static_cast<unsigned char>(line[value])) != 0 ||
                       line[value] == '.' || line[value] == '/';
  return is_bare ? kQuotesHint : "";
}

}  // namespace

std::string place_of(const toml::source_region& where) {
  return fmt::format("{}:{}", where.path ? *where.path : "", where.begin.line);
}

void refuse(const toml::source_region& where, std::string_view complaint) {
  throw InputError(fmt::format("{}: {}", place_of(where), printable(complaint)));
}

toml::table read_toml(const fs::path& file) {
  const std::string text = read_text_file(file, kMostMiB);
  refuse_what_harms_the_parser(file, text);
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error& error) {
    refuse(error.source(), std::string(error.description()) + hint_for(error, text));
  }
}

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

std::string text_of(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
  refuse(node.source(), "expected a number or a string");
}

std::string word_of(const toml::node& node, std::string_view what) {
  if (!node.is_string() && !node.is_integer()) {
    refuse(node.source(), fmt::format("{} must be text; put it in quotes", what));
  }
  std::string word = text_of(node);
  if (word.find('\0') != std::string::npos) {
    refuse(node.source(), fmt::format("{} holds a null character", what));
  }
  return word;
}

}  // namespace peakgate::toml_file
