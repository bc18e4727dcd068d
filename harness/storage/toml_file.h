// Reads a TOML file that people edit. Each complaint is an InputError that names the file and line.
#pragma once

// Bad input, such as a lone "[", fails some of the parser's assertions just before it is refused.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace peakgate::toml_file {

/// docs/limits.md has the limits.
toml::table read_toml(const std::filesystem::path& file);

/// FILE:LINE.
std::string place_of(const toml::source_region& where);

[[noreturn]] void refuse(const toml::source_region& where, std::string_view complaint);

/// Runs `action`, and puts the node's place in front of any complaint that it has.
template <typename Action>
auto at_line_of(const toml::node& node, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse(node.source(), error.what());
  }
}

using Entries = std::vector<std::pair<std::string, const toml::node*>>;

/// A table's, in the file's order. `what` names it.
Entries entries_of(const toml::node& node, std::string_view what);
Entries entries_of(const toml::node& node, std::string_view what,
                   const std::vector<std::string>& valid_keys);

/// Numbers and strings both go to the parsers, which say what is wrong with them.
std::string text_of(const toml::node& node);

/// That text as `parse` reads it, with the node's place in front of any complaint.
auto parsed(const toml::node& node, const auto& parse) {
  const std::string text = text_of(node);
  return at_line_of(node, [&] { return parse(text); });
}

/// For what is handed on as it is written. TOML keeps no spelling of 1.10, 1e-3 or true.
std::string word_of(const toml::node& node, std::string_view what);

}  // namespace peakgate::toml_file
