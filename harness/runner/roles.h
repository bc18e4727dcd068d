// Which processes of a tree count, and by what name each is gated.
#pragma once

#include <vector>

#include "runner/process_record.h"

namespace peakgate {

struct Cast {
  std::vector<ProcessRecord> named;  // The most important first; those of one role are together.
  std::vector<ProcessRecord> bystanders;
};

/// `records` are in the order of their start. docs/processes.md has the rules.
Cast assign_roles(std::vector<ProcessRecord> records);

}  // namespace peakgate
