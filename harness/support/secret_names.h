// What the name of an option, a variable or a key says about its value.
#pragma once

#include <cstdint>
#include <string_view>

namespace peakgate {

enum class Secrecy : std::uint8_t {
  kNone,
  kPossible,  // `sort_key`, `token_file`: only a value that looks random is a secret.
  kLikely,    // `key`: in a command, any value but a plain word is.
  kSure,      // `api_key`, `hf-token`: any value but a small number is.
  kPassword,  // Even that is.
};

Secrecy secrecy_of(std::string_view name);

/// Whether the option may be given `user:password`, as curl's -u is.
bool takes_a_login(std::string_view option);

/// Whether a value such as `val_loss` names a field of some data, and so is no key to an account.
bool names_data(std::string_view value);

/// Whether an option such as --use-auth-token is a switch, so that the next word is not its value.
bool is_switch(std::string_view option);

/// As variables of the environment are named.
bool is_in_capitals(std::string_view name);

}  // namespace peakgate
