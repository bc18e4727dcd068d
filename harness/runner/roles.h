// Which processes of a tree count, and by what name each is gated.
#pragma once

#include <vector>

#include "runner/process_record.h"

namespace peakgate {

/// Returns the records that count, with their roles set and the most important first. `records` are
/// in the order of their start. docs/processes.md has the rules.
std::vector<ProcessRecord> assign_roles(std::vector<ProcessRecord> records);

}  // namespace peakgate
