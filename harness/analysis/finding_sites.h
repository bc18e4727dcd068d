#pragma once

#include <vector>

#include "analysis/finding.h"

namespace peakgate {

/// Gives each finding the sites that gained its memory, with what they gained.
void find_sites_behind(std::vector<Finding>& findings, const Trace& trace);

}  // namespace peakgate
