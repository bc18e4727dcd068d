// Tells the user's own code from the libraries beneath it.
#pragma once

#include <span>

#include "analysis/site.h"

namespace peakgate {

/// The innermost frame of the user's own code, or failing that, the most telling one. Files are
/// absolute here. `stack` is innermost first, and not empty.
const Frame& users_frame(std::span<const Frame> stack);

/// Such a module's frames are the user's only if it has line tables.
bool is_in_library_folder(const std::string& module);

/// Whether `frame` would be chosen over any frame of a library that has no line tables.
bool outranks_libraries(const Frame& frame);

}  // namespace peakgate
