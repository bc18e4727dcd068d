// Finds where the secrets in a text are, from the text alone.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace peakgate {

inline constexpr std::string_view kMask = "***";

struct Span {
  std::size_t start = 0;
  std::size_t end = 0;

  auto operator<=>(const Span&) const = default;
};

enum class Syntax : std::uint8_t {
  kShell,  // A command line or a message: `token=abc` gives a secret away.
  kCode,   // A line of source: there it names a variable, and only `token="abc"` does.
};

/// Values with a telling name, passwords in URLs, and tokens of well-known shapes. In no order.
std::vector<Span> find_secrets(std::string_view text, Syntax syntax);

/// For a value whose extent is known, as that of a variable or of a word of a command is.
bool is_secret(std::string_view name, std::string_view value, Syntax syntax = Syntax::kShell);

/// Whether it can be part of the name of an option, a variable or a key.
bool is_name_letter(char letter);

}  // namespace peakgate
