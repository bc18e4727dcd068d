// Replaces secrets by "***", so that what peakgate writes can be committed and uploaded.
//
// The mask is the same for every secret, so a rotated token is no difference, and to mask a text
// again changes nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace peakgate {

/// From now on, what is secret in this variable, or this command, is masked wherever it turns up.
/// The variables of peakgate's own environment are known from the start.
void remember_secrets(std::string_view variable, std::string_view value);
void remember_secrets(const std::vector<std::string>& command);

/// For a message, a holder, or a line of a log.
std::string masked(std::string_view text);

/// The first `longest` bytes of a line of source. A secret that they end in is still masked.
std::string masked_source(std::string_view line, std::size_t longest = std::string_view::npos);

std::vector<std::string> masked_command(const std::vector<std::string>& words);

/// The value of a variable of the environment.
std::string masked_value(std::string_view variable, std::string_view value);

}  // namespace peakgate
