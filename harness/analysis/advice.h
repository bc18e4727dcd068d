// The usual remedy for a mechanism that is recognised for sure.
#pragma once

#include <span>

#include "analysis/result.h"

namespace peakgate {

/// Gives the run's findings and regressions the advice that needs no holder.
void advise(RunResult& run);

/// Sets the holder, and the advice that follows from it. `holders` are by size.
void set_holders(Attribution& cause, std::span<const Holder> holders, const std::string& pool,
                 Shape shape, const std::string& phase);

}  // namespace peakgate
