// A leak once an epoch, beside those of the steps.
#pragma once

#include <string>
#include <vector>

#include "analysis/finding.h"

namespace peakgate {

/// `found` are one pool's findings. If every epoch keeps more than their leaks account for, that is
/// added to the leak of the phase that keeps it, which may be a new one.
void add_leak_of_epochs(std::vector<Finding>& found, const Trace& trace, const std::string& pool);

}  // namespace peakgate
