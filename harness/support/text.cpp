#include "support/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <numeric>
#include <utility>

#include "support/error.h"

namespace peakgate {
namespace {

/// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length == 0) return byte(0) >= ' ' && byte(0) != 0x7f ? 1 : 0;
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = byte(0) & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = (code << 6) | (byte(i) & 0x3fU);
  }
  const char32_t lowest = std::array{U'\xa0', U'\x800', U'\x10000'}[length - 2];
  // Line separators, what reverses the text after it, surrogates, and the two that XML forbids.
  constexpr std::array<std::pair<char32_t, char32_t>, 4> kUnsafe{
      {{0x2028, 0x202e}, {0x2066, 0x2069}, {0xd800, 0xdfff}, {0xfffe, 0xffff}}};
  const bool is_unsafe = std::ranges::any_of(
      kUnsafe, [&](const auto& range) { return code >= range.first && code <= range.second; });
  return code >= lowest && code <= 0x10ffff && !is_unsafe ? length : 0;
}

/// Two letters that have changed places count as one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  for (std::size_t f = 0; f < from.size(); ++f) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = f + 1;
    for (std::size_t t = 0; t < to.size(); ++t) {
      row[t + 1] = std::min({last[t] + (from[f] == to[t] ? 0 : 1), last[t + 1] + 1, row[t] + 1});
      if (f > 0 && t > 0 && from[f] == to[t - 1] && from[f - 1] == to[t]) {
        row[t + 1] = std::min(row[t + 1], before_last[t - 1] + 1);
      }
    }
  }
  return row.back();
}

/// As "env" and "cmd" are of "environment" and "command".
bool is_short_for(std::string_view part, std::string_view whole) {
  if (part.size() < 3 || !whole.starts_with(part.front())) return false;
  for (const char letter : whole) {
    if (part.starts_with(letter)) part.remove_prefix(1);
  }
  return part.empty();
}

/// Empty if none is near.
std::string nearest_name(std::string_view name, const std::vector<std::string>& valid) {
  std::string typed(name);
  std::ranges::transform(typed, typed.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto remoteness = [&](const std::string& other) {
    const std::size_t distance = std::min(edit_distance(name, other), edit_distance(typed, other));
    const bool is_near = distance <= std::max<std::size_t>(1, name.size() / 3) ||
                         is_short_for(typed, other) || is_short_for(other, typed);
    return std::pair(!is_near, distance);
  };
  const std::string& nearest = *std::ranges::min_element(valid, {}, remoteness);
  return remoteness(nearest).first ? "" : nearest;
}

/// As $'...', in which Bash reads escapes.
std::string with_escapes(std::string_view word) {
  std::string text = "$'";
  while (!word.empty()) {
    const std::size_t length = printable_length(word);
    if (word[0] == '\'' || word[0] == '\\') text += '\\';
    if (length > 0) {
      text += word.substr(0, length);
    } else {
      text +=
          word[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(word[0]));
    }
    word.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text + '\'';
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    result += length == 0 ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  constexpr std::size_t kLongestShown = 200;
  name = name.substr(0, kLongestShown);
  const std::string message = fmt::format("unknown {} '{}'", kind, printable(name));
  if (valid.empty()) return message + "; there are none";
  const std::string nearest = nearest_name(name, valid);
  return fmt::format("{}{}; valid: {}", message,
                     nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest),
                     fmt::join(valid, ", "));
}

std::string checked_name(const std::string& name) {
  constexpr std::size_t kLongest = 100;
  if (name.empty() || name != printable(name) || name.find('/') != std::string::npos ||
      name.starts_with('.') || name.size() > kLongest) {
    throw InputError(fmt::format(
        "'{}' cannot name a file: use up to {} printable characters, no '/', and no leading '.'",
        printable(name), kLongest));
  }
  return name;
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_line(const std::vector<std::string>& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) {
      line += word;
      continue;
    }
    if (word != printable(word)) {
      line += with_escapes(word);
      continue;
    }
    line += '\'';
    for (const char letter : word) {
      line += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    line += '\'';
  }
  return line;
}

}  // namespace peakgate
