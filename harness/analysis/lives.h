// Workers and helpers: many short processes that share a role, and whose pace is not their own.
#pragma once

#include <span>

#include "analysis/process_report.h"

namespace peakgate {

/// One report for all the processes of a role. Each life is judged from its own start, and its
/// epochs follow those of the life before. How far a worker gets is a matter of timing, so the
/// profile is a single epoch with no steps, which has the highest figures of any.
ProcessReport analyse_lives(std::span<const Trace> lives);

}  // namespace peakgate
