#include "cli/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

bool has_only_letters_and(std::string_view others, std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           others.find(letter) != std::string_view::npos;
  });
}

}  // namespace

bool is_placeholder_name(std::string_view name) {
  return has_only_letters_and("_-", name) &&
         std::isalpha(static_cast<unsigned char>(name.front())) != 0;
}

Placeholders::Placeholders(const std::optional<Environment>& varied, Environment listed)
    : values_(varied.value_or(Environment())), is_strict_(varied.has_value()) {
  values_.merge(listed);
}

std::vector<std::string> Placeholders::fill(std::vector<std::string> command) {
  bool follows_c = false;  // As in sh -c, or bash -lc.
  for (std::string& word : command) {
    const bool is_script = follows_c || word.find_first_of(" \t\n") != std::string::npos;
    follows_c = word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    word = fill(word, is_script);
  }
  return command;
}

std::string Placeholders::fill(const std::string& text, bool is_script) {
  std::string filled;
  std::size_t done = 0;
  for (std::size_t open = text.find('{'); open != std::string::npos;
       open = text.find('{', open + 1)) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    const std::string name = text.substr(open + 1, close - open - 1);
    const char before = open > done ? text[open - 1] : ' ';
    if (!is_placeholder_name(name) || before == '$' || (!is_strict_ && !values_.contains(name)))
      continue;
    if (before == '{' && text[close + 1] == '}') {
      filled += text.substr(done, open - done) + name;
      done = close + 1;
      continue;
    }
    if (!values_.contains(name)) {
      throw InputError(
          fmt::format("{{{0}}} has no value; give it some with --vary {0}=..., or write "
                      "{{{{{0}}}}} for the text itself",
                      name));
    }
    const std::string& value = used_[name] = values_.at(name);
    if (is_script && !has_only_letters_and("_-+.:/@", value)) {
      throw InputError(
          fmt::format("{{{}}} is in a line that a shell may run, so it cannot be '{}'; make it a "
                      "word of its own in the command",
                      name, printable(value)));
    }
    filled += text.substr(done, open - done) + value;
    done = close + 1;
  }
  return filled + text.substr(done);
}

}  // namespace peakgate
