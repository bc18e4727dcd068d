#include "support/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "support/secret_finders.h"
#include "support/secret_names.h"

namespace peakgate {
namespace {

using Text = std::string_view;
using Values = std::set<std::string, std::less<>>;

std::vector<Span> secrets_in_value(Text name, Text value) {
  if (is_secret(name, value)) return {{0, value.size()}};
  return find_secrets(value, Syntax::kShell);
}

/// Whether the word after this option is a line for a shell, as in `bash -lc`.
bool introduces_script(Text option) {
  return option.size() <= 5 && option.starts_with('-') && !option.starts_with("--") &&
         option.ends_with('c');
}

/// Unlike in a line, a value goes on to the end of its word, whatever it holds.
std::vector<Span> secrets_in_word(const std::vector<std::string>& words, std::size_t index) {
  const Text word = words[index];
  const Text before = index == 0 ? Text() : words[index - 1];
  if (introduces_script(before)) return find_secrets(word, Syntax::kShell);
  const bool is_option = before.starts_with('-') && std::ranges::all_of(before, is_name_letter);
  if (((is_option && !is_switch(before)) || before == "login") && !word.starts_with("--") &&
      is_secret(before, word)) {
    return {{0, word.size()}};
  }
  const std::size_t start = std::min(word.find_first_not_of('+'), word.size());  // Hydra's.
  const Text name = word.substr(start, word.find('=') - start);
  const std::size_t value = start + name.size() + 1;
  if (value < word.size() && std::ranges::all_of(name, is_name_letter) &&
      is_secret(name, word.substr(value))) {
    return {{value, word.size()}};
  }
  return find_secrets(word, Syntax::kShell);
}

/// A short value would be found in much that is no secret, and a file's path is none.
void add_values(Values& values, Text text, const std::vector<Span>& spans) {
  constexpr std::size_t kShortest = 6;
  for (const auto& [start, end] : spans) {
    const std::string value(text.substr(start, end - start));
    const bool is_file = value.starts_with('/') && access(value.c_str(), F_OK) == 0;
    if (value.size() >= kShortest && !is_file) values.insert(value);
  }
}

Values& known_values() {
  static Values values = [] {
    Values found;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      const Text text = *entry;
      const Text value = text.substr(text.find('=') + 1);
      add_values(found, value, secrets_in_value(text.substr(0, text.find('=')), value));
    }
    return found;
  }();
  return values;
}

/// One that could be a word, such as "postgres", counts only as a whole word.
void add_known(Text text, std::vector<Span>& spans) {
  constexpr std::size_t kLongestWord = 11;
  const auto is_in_word = [&](std::size_t place) {
    return place < text.size() && std::isalnum(static_cast<unsigned char>(text[place])) != 0;
  };
  for (const std::string& value : known_values()) {
    for (std::size_t at = 0; (at = text.find(value, at)) != Text::npos; at += value.size()) {
      if (value.size() > kLongestWord || (!is_in_word(at - 1) && !is_in_word(at + value.size()))) {
        spans.push_back({at, at + value.size()});
      }
    }
  }
}

std::string with_masks(Text text, std::vector<Span> spans, std::size_t longest = Text::npos) {
  add_known(text, spans);
  std::ranges::sort(spans);
  text = text.substr(0, longest);
  std::string result;
  std::size_t done = 0;
  for (const auto& [start, end] : spans) {
    if (start >= text.size()) break;
    if (start > done || result.empty()) result.append(text, done, start - done).append(kMask);
    done = std::max(done, end);
  }
  return result.append(text.substr(std::min(done, text.size())));
}

}  // namespace

void remember_secrets(std::string_view variable, std::string_view value) {
  add_values(known_values(), value, secrets_in_value(variable, value));
}

void remember_secrets(const std::vector<std::string>& command) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    add_values(known_values(), command[i], secrets_in_word(command, i));
  }
}

std::string masked(std::string_view text) {
  return with_masks(text, find_secrets(text, Syntax::kShell));
}

std::string masked_source(std::string_view line, std::size_t longest) {
  constexpr std::size_t kLongestSecret = 4096;
  if (longest < line.size()) line = line.substr(0, longest + kLongestSecret);
  return with_masks(line, find_secrets(line, Syntax::kCode), longest);
}

std::vector<std::string> masked_command(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  result.reserve(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    result.push_back(with_masks(words[i], secrets_in_word(words, i)));
  }
  return result;
}

std::string masked_value(std::string_view variable, std::string_view value) {
  return with_masks(value, secrets_in_value(variable, value));
}

}  // namespace peakgate
