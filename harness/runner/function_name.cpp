#include "runner/function_name.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>

namespace peakgate {
namespace {

constexpr std::string_view kLambda = "{lambda}";

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

/// Removes up to `count` characters from the front of `text`, and returns them.
std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_word(std::string_view& text) {
  return take(text, std::ranges::find_if_not(text, is_word_character) - text.begin());
}

/// What follows the word "operator", where brackets and spaces have no other meaning.
std::string_view take_operator(std::string_view& text) {
  for (const std::string_view sign :
       {"()", "[]", " new[]", " delete[]", " new", " delete", "<=>", "<<=", ">>=", "->*", "<<",
        ">>", "<=", ">=", "->", "<", ">"}) {
    if (text.starts_with(sign)) return take(text, sign.size());
  }
  return take(text, text.find_first_of("(<[>"));
}

/// Skips the (), [] or {} at the front, with all inside. False if it does not end.
bool skip_brackets(std::string_view& text) {
  int depth = 0;
  while (!text.empty()) {
    const char c = take(text, 1)[0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth == 0) return true;
  }
  return false;
}

/// The same for <>, inside which those signs can also be operators.
bool skip_template_arguments(std::string_view& text) {
  int depth = 0;
  while (!text.empty()) {
    if (is_word_character(text[0])) {
      if (take_word(text) == "operator") take_operator(text);
    } else if (text[0] == '(' || text[0] == '{') {
      if (!skip_brackets(text)) return false;
      if (text.starts_with("<") || text.starts_with(">=") || text.starts_with(">>(")) {
        take_operator(text);
      }
    } else if (!skip(text, "->")) {
      const char c = take(text, 1)[0];
      if (c == '<') ++depth;
      if (c == '>' && --depth == 0) return true;
    }
  }
  return false;
}

void append_word(std::string_view& text, std::string& name) {
  const std::string_view word = take_word(text);
  if (word.starts_with("$_")) {  // Clang's name for a lambda that is private to its file.
    name += kLambda;
  } else if (word != "operator") {
    name += word;
  } else if (name.ends_with("{lambda}::") && skip(text, "()")) {
    name.resize(name.size() - 2);
  } else {
    name += word;
    name += take_operator(text);
    if (text.starts_with(" <")) take(text, 1);
  }
}

std::optional<std::string> shorten(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    if (skip(text, "(anonymous namespace)::")) continue;
    if (is_word_character(text[0])) {
      append_word(text, name);
    } else if (text[0] == '<') {
      if (!skip_template_arguments(text)) return std::nullopt;
    } else if (text[0] == '(' || text[0] == '[' || text[0] == '{') {
      if (text.starts_with("{lambda")) name += kLambda;
      if (text.starts_with("{unnamed")) name += "{unnamed}";
      if (!skip_brackets(text)) return std::nullopt;
      for (const char* qualifier : {" const", " volatile", " &&", " &"}) skip(text, qualifier);
    } else if (skip(text, " ")) {
      name.clear();  // That was the return type.
    } else {
      name += take(text, 1);
    }
  }
  if (name.empty()) return std::nullopt;
  return name;
}

/// The plain names that a mangled one starts with, for a symbol that is too much for the demangler:
/// it refuses those over 1,024 characters, of which LibTorch has thousands.
std::string leading_names(std::string_view symbol) {
  std::string_view rest = symbol;
  take(rest, rest.find_first_not_of("_ZNKL"));
  std::string name = skip(rest, "St") ? "std" : "";
  while (true) {
    skip(rest, "L");
    std::size_t length = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    if (error != std::errc()) break;
    take(rest, end - rest.data());
    const std::string_view part = take(rest, length);
    if (part.starts_with("_GLOBAL__N")) continue;
    if (!name.empty()) name += "::";
    name += part;
  }
  return name.empty() ? std::string(symbol) : name;
}

}  // namespace

std::string short_function_name(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) {
    if (symbol.find_first_of("<(:") == std::string_view::npos) {
      return std::string(symbol.substr(0, symbol.find_first_of(".@", 1)));
    }
    return shorten(symbol).value_or(std::string(symbol));
  }
  // Suffixes mark a copy (".cold", ".isra.0") or a version ("@GLIBC_2.2.5").
  const std::string mangled(symbol.substr(0, symbol.find_first_of(".@")));
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::optional<std::string> name = demangled ? shorten(demangled.get()) : std::nullopt;
  return name ? *name : leading_names(mangled);
}

}  // namespace peakgate
