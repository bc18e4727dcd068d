#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace peakgate {

/// Valid UTF-8 with no control characters: each offending byte becomes "?".
std::string printable(std::string_view text);

/// "unknown KIND 'NAME'", with the nearest valid name if one is near, and all the valid ones.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid);

/// Returns a name that can be a baseline's. Throws InputError for any other.
std::string checked_name(const std::string& name);

/// "1 step", "2 steps".
std::string count_of(std::int64_t count, std::string_view noun);

/// Printable, and gives Bash the very same words.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace peakgate
