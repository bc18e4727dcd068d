#include "support/secret_finders.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "support/secret_names.h"

namespace peakgate {
namespace {

using Text = std::string_view;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_alphanumeric(char letter) {
  return is_digit(letter) || is_capital(letter) || is_small(letter);
}
bool is_quote(char letter) { return letter == '"' || letter == '\''; }
bool is_among(Text letters, char letter) { return letters.find(letter) != Text::npos; }

/// A null character outside the text.
char letter_at(Text text, std::size_t place) { return place < text.size() ? text[place] : '\0'; }

template <typename Test>
std::size_t skip(Text text, std::size_t place, Test test) {
  while (place < text.size() && test(text[place])) ++place;
  return place;
}

std::size_t skip_any(Text text, std::size_t place, Text letters) {
  return std::min(text.find_first_not_of(letters, place), text.size());
}

/// The longest stretches of letters that pass the test.
template <typename Test>
std::vector<Text> runs_of(Text text, Test test) {
  std::vector<Text> runs;
  for (std::size_t start = 0; start < text.size(); ++start) {
    const std::size_t end = skip(text, start, test);
    if (end > start) runs.push_back(text.substr(start, end - start));
    start = end;
  }
  return runs;
}

bool is_one_of(Text word, std::initializer_list<Text> small_words) {
  const auto lower = [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); };
  return std::ranges::any_of(
      small_words, [&](Text small) { return std::ranges::equal(word, small, {}, lower); });
}

bool looks_random(Text value) {
  return std::ranges::any_of(runs_of(value, is_alphanumeric), [](Text run) {
    const std::size_t numbers = runs_of(run, is_digit).size();
    return (run.size() >= 12 && numbers >= 3) || (run.size() >= 20 && numbers >= 1);
  });
}

bool is_plain_word(Text value) {
  return std::ranges::all_of(runs_of(value, is_name_letter), [](Text name) {
    return std::ranges::none_of(name, is_digit) &&
           std::ranges::all_of(runs_of(name, is_alphanumeric),
                               [](Text r) { return r.size() < 16; });
  });
}

/// `$HF_TOKEN`, `${oc.env:KEY}` and `{token}` say where a secret is. `<pad>` is a tokenizer's.
bool stands_for_something(Text value) {
  for (const Text ends : {"{}", "<>", "[]"}) {
    if (value.front() == ends.front() && value.back() == ends.back()) return !looks_random(value);
  }
  const Text rest = value.substr(1);
  return value.front() == '$' &&
         (rest.starts_with('{') || rest.starts_with('(') ||
          (is_in_capitals(rest) && std::ranges::all_of(rest, is_name_letter)));
}

/// `user:password`, but not a URL, a host and its port, or a container's `1000:1000`.
bool is_login(Text value) {
  const std::size_t colon = value.find(':');
  if (colon == Text::npos) return false;
  const Text password = value.substr(colon + 1);
  const bool is_number = password.size() < 7 && std::ranges::all_of(password, is_digit);
  return !is_number && !password.starts_with("//") && !stands_for_something(password);
}

/// For each letter of a line of source: the quote of its literal, '#' in a comment, or else null.
std::string contexts_in(Text line) {
  std::string contexts;
  char context = '\0';
  bool is_escaped = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    contexts += context;
    if (context == '\0' && is_quote(line[i])) {
      context = line[i];
    } else if (context == '\0' && (line[i] == '#' || line.substr(i).starts_with("// "))) {
      context = '#';
    } else if (is_quote(context) && line[i] == context && !is_escaped) {
      context = '\0';
    }
    is_escaped = line[i] == '\\' && !is_escaped;
  }
  return contexts;
}

/// Finds the values that follow names, as in `--token x`, `KEY=x`, `"password": "x"` and `?sig=x`.
class NamedValues {
 public:
  NamedValues(Text text, Syntax syntax)
      : text_(text), contexts_(syntax == Syntax::kCode ? contexts_in(text) : "") {}

  void add_to(std::vector<Span>& spans) const {
    std::size_t done = 0;
    for (const Text name : runs_of(text_, is_name_letter)) {
      if (place_of(name) < done) continue;
      const Text value = secret_after(name);
      if (value.empty()) continue;
      done = place_of(value) + value.size();
      spans.push_back({place_of(value), done});
    }
  }

 private:
  [[nodiscard]] std::size_t place_of(Text part) const { return part.data() - text_.data(); }
  [[nodiscard]] char at(std::size_t place) const { return letter_at(text_, place); }
  [[nodiscard]] bool is_code(std::size_t place) const {
    return place < contexts_.size() && contexts_[place] == '\0';
  }

  /// Where the value begins, with any quote; npos if the name is given none.
  [[nodiscard]] std::size_t start_of_value(Text name) const {
    const std::size_t end = place_of(name) + name.size();
    const bool is_option = name.starts_with('-') && !is_switch(name);
    const std::size_t closed = skip_any(text_, end, "\\\"']");
    const std::size_t sign = skip_any(text_, closed, " \t");
    if (at(sign) == ':' && at(sign + 1) == ':') return Text::npos;
    if (at(sign) == '=' || at(sign) == ':') {
      const std::size_t after = skip_any(text_, sign + 1, "=");
      const bool is_left_empty = at(sign) == '=' && sign == end && !is_code(sign);
      const std::size_t start = is_left_empty ? after : skip_any(text_, after, " \t");
      const std::size_t past_type = skip_any(text_, skip(text_, start, is_name_letter), " ");
      const bool has_type = at(sign) == ':' && is_code(start) && at(past_type) == '=';
      return has_type ? skip_any(text_, past_type + 1, " ") : start;
    }
    // As in `getenv("API_KEY", "x")` and `["--token", "x"]`.
    if (at(sign) == ',' && closed > end && (is_option || is_in_capitals(name))) {
      return skip_any(text_, sign + 1, " ");
    }
    if (is_code(end) && is_among("({", at(end)) && is_quote(at(end + 1))) {
      return secrecy_of(name) >= Secrecy::kSure && at(end) == '{' ? end + 1 : Text::npos;
    }
    const bool takes_a_word = is_option || is_one_of(name, {"login", "bearer"});
    const std::size_t word = skip_any(text_, end, " \t\\\n");
    return takes_a_word && word > end && at(word) != '-' ? word : Text::npos;
  }

  /// Up to one of `stops` that no backslash escapes.
  [[nodiscard]] Text until(std::size_t start, Text stops) const {
    std::size_t end = start;
    while (end < text_.size() && !is_among(stops, text_[end])) {
      if (text_[end] == '\\' && is_quote(at(end + 1)) && at(start - 2) == '\\') break;
      end += text_[end] == '\\' ? 2 : 1;
    }
    return text_.substr(start, end - start);
  }

  [[nodiscard]] Text secret_after(Text name) const {
    const bool is_bearer = is_one_of(name, {"bearer"});
    if (!is_bearer && secrecy_of(name) == Secrecy::kNone && !takes_a_login(name)) return {};
    const std::size_t start = start_of_value(name);
    if (start >= text_.size()) return {};
    const std::size_t quote = skip_any(text_, start, is_code(start) ? "bfruRL" : "\\");
    const bool is_quoted = is_quote(at(quote)) && at(quote) != letter_at(contexts_, quote);
    if (!is_quoted && is_code(start)) return {};

    const std::string stops = is_quoted ? std::string{at(quote), '\n'} : " \t\r\n\"'`;&|";
    Text value = until(is_quoted ? quote + 1 : start, stops);
    const Text scheme = value.substr(0, value.find(' '));
    if (is_one_of(scheme, {"bearer", "basic", "token"}) &&
        at(place_of(value) + scheme.size()) == ' ') {
      value = until(place_of(value) + scheme.size() + 1, stops);
    } else if (at(start - 1) == ' ' && at(start - 2) == ':' && !is_quoted && is_plain_word(value) &&
               at(place_of(value) + value.size()) == ' ') {
      return {};  // A sentence, as in "HF_TOKEN: unbound variable".
    }
    if (is_bearer) return is_plain_word(value) ? Text() : value;
    const bool is_in_query = is_among("?&", at(place_of(name) - 1));
    if (is_in_query && is_one_of(name, {"key", "auth", "sig", "signature", "x-amz-signature"})) {
      name = "secret";
    }
    return is_secret(name, value, is_code(start) ? Syntax::kCode : Syntax::kShell) ? value : Text();
  }

  Text text_;
  std::string contexts_;  // Empty for a shell's text.
};

/// The password in `scheme://user:password@host`, or a token in place of both.
void add_url_passwords(Text text, std::vector<Span>& spans) {
  constexpr std::size_t kLongestUrl = 4096;
  for (std::size_t start = 0; (start = text.find("://", start)) != Text::npos;) {
    start += 3;
    Text url = text.substr(start, kLongestUrl);
    url = url.substr(0, std::min(url.find("://"), url.find_first_of(" \t\r\n\"'")));
    const std::size_t colon = url.find(':');
    const std::size_t path = url.find_first_of("/?#");
    std::size_t at = url.rfind('@', path);
    // People leave a slash in a password unescaped. Digits before it are a port.
    if (at == Text::npos && colon < path && skip(url, colon + 1, is_digit) != path) {
      at = url.find('@');
    }
    if (at == Text::npos) continue;
    const Text user = url.substr(0, std::min(colon, at));
    if (looks_random(user)) spans.push_back({start, start + user.size()});
    if (colon < at && is_secret("password", url.substr(colon + 1, at - colon - 1))) {
      spans.push_back({start + colon + 1, start + at});
    }
  }
}

bool has_token_shape(Text word) {
  constexpr auto kTelling = std::to_array<Text>(
      {"ghp_",      "gho_",   "ghu_",  "ghs_",    "ghr_",     "github_pat_", "glpat-",   "xoxa-",
       "xoxb-",     "xoxp-",  "xoxs-", "sk-ant-", "sk-proj-", "sk_live_",    "sk_test_", "rk_live_",
       "wandb_v1_", "nvapi-", "AKIA",  "AIza",    "eyJ",      "pypi-Ag"});
  // Ordinary names begin with these too, but are made of short words.
  constexpr auto kCommon = std::to_array<Text>({"hf_", "sk-", "npm_", "gsk_"});
  const auto begins = [&](Text start) { return word.starts_with(start); };
  if (word.size() < 16) return false;
  if (std::ranges::any_of(kTelling, begins)) return true;
  return std::ranges::any_of(runs_of(word, is_alphanumeric), [&](Text run) {
    if (run.size() >= 16 && std::ranges::any_of(kCommon, begins)) return true;
    // Random letters of both cases, unless they are a C++ symbol.
    return run.size() >= 24 && runs_of(run, is_digit).size() >= 3 && !begins("_Z") &&
           runs_of(run, is_capital).size() >= 4 && runs_of(run, is_small).size() >= 4;
  });
}

void add_tokens(Text text, std::vector<Span>& spans) {
  const auto is_token_letter = [](char letter) { return letter != '.' && is_name_letter(letter); };
  std::size_t done = 0;
  for (const Text word : runs_of(text, is_token_letter)) {
    const std::size_t start = word.data() - text.data();
    if (start < done) continue;
    // Outside quotes it is most likely a commit.
    const bool is_hex_key = word.size() >= 32 && is_quote(letter_at(text, start - 1)) &&
                            skip_any(word, 0, "0123456789abcdef") == word.size();
    if (!is_hex_key && !has_token_shape(word)) continue;
    const bool has_dots = word.starts_with("eyJ");  // A JSON web token.
    done = has_dots ? skip(text, start, is_name_letter) : start + word.size();
    spans.push_back({start, done});
  }
  constexpr Text kKeyHeading = "PRIVATE KEY-----";
  if (const std::size_t heading = text.find(kKeyHeading); heading != Text::npos) {
    const std::size_t start = heading + kKeyHeading.size();
    const std::size_t last = text.rfind("-----END");
    const std::size_t end = last != Text::npos && last >= start ? last : text.size();
    if (start < end) spans.push_back({start, end});
  }
}

}  // namespace

bool is_name_letter(char letter) { return is_alphanumeric(letter) || is_among("_-.", letter); }

bool is_secret(std::string_view name, std::string_view value, Syntax syntax) {
  constexpr std::size_t kLongestSetting = 1000;
  if (takes_a_login(name) && is_login(value)) return true;
  const Secrecy secrecy = secrecy_of(name);
  if (secrecy == Secrecy::kNone || value.empty() || value == kMask) return false;
  if (value.size() > kLongestSetting) return true;
  if (stands_for_something(value)) return false;
  if (is_one_of(value, {"true", "false", "none", "null", "yes", "no", "on", "off"})) return false;
  if (secrecy == Secrecy::kPassword) return true;
  if (value.size() < 7 && skip_any(value, 0, "0123456789.-") == value.size()) return false;
  if (secrecy == Secrecy::kSure) return true;
  if (secrecy == Secrecy::kLikely && syntax == Syntax::kShell) {
    return is_in_capitals(name) || !is_plain_word(value) ||
           (name == "--key" && !value.starts_with('-') && !names_data(value));
  }
  return !value.starts_with('/') && looks_random(value);
}

std::vector<Span> find_secrets(std::string_view text, Syntax syntax) {
  std::vector<Span> spans;
  NamedValues(text, syntax).add_to(spans);
  add_url_passwords(text, spans);
  add_tokens(text, spans);
  return spans;
}

}  // namespace peakgate
