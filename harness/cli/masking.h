// Lends the masking of secrets to the parts of peakgate that are in Python or the shell.
#pragma once

#include <string>
#include <vector>

namespace peakgate {

inline constexpr const char* kMaskTextsVerb = "--mask-texts";
inline constexpr const char* kMaskLogVerb = "--mask-log";

/// Copies standard input to standard output, masked; peakgate/support/secrets.py has the format.
int mask_texts();

/// Masks a log in place. The arguments are its path, and then those of the call that wrote it.
int mask_log(const std::vector<std::string>& arguments);

}  // namespace peakgate
