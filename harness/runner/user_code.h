// Tells the user's own code from the libraries beneath it.
#pragma once

#include <span>

#include "analysis/site.h"

namespace peakgate {

/// The innermost frame of the user's own code, or failing that, the most telling one. Files are
/// absolute here. `stack` is innermost first, and not empty.
const Frame& users_frame(std::span<const Frame> stack);

}  // namespace peakgate
