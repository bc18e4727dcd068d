#pragma once

#include <string>

#include "analysis/gate/difference.h"
#include "export/table.h"

namespace peakgate {

/// Old beside new, as indented lines for the terminal: the figures, and then the sites.
std::string difference_to_text(const Difference& difference, const std::string& device,
                               const Palette& palette);

}  // namespace peakgate
