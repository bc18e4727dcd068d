// The shapes that lie between phases rather than along steps.
#pragma once

#include <string>
#include <vector>

#include "analysis/finding.h"

namespace peakgate {

/// One for each phase whose blocks are still held at the end of the next phase that has steps.
/// What the main phase's steps always leave behind, gradients and optimizer state, is not counted.
std::vector<Finding> find_carry_overs(const Trace& trace, const std::string& pool);

/// One for each phase that takes, and gives back, at least half as much again as a step needs.
std::vector<Finding> find_spikes(const Trace& trace, const std::string& pool);

/// The phase whose blocks are most held into later epochs; empty if none are.
std::string phase_that_keeps_most(const Trace& trace, const std::string& pool);

}  // namespace peakgate
