// The Python program that draws the plots.
#pragma once

#include <filesystem>

#include "runner/supervisor.h"

namespace peakgate {

/// Returns false, after the cause has gone to standard error, if they could not be drawn.
bool draw_plots(Supervisor& supervisor, const std::filesystem::path& result,
                const std::filesystem::path& folder);

/// Whether the program starts, with all that it imports.
bool can_plot(Supervisor& supervisor);

}  // namespace peakgate
