#pragma once

#include <filesystem>
#include <optional>

#include "analysis/measurement.h"
#include "runner/lookout.h"
#include "runner/supervisor.h"

namespace peakgate {

struct Limits {
  std::optional<std::chrono::milliseconds> time;
  std::optional<Bytes> memory;
  std::optional<Bytes> device;
  std::optional<std::int64_t> steps;
  bool is_trial = false;  // With no limit on its steps, it ends as probe/trial.h says.
};

/// Reads the records in `folder`, clears up after their processes, and decides how the run ended
/// and what could not be measured. `program_folder` is where the program ran; empty for the current
/// folder.
Measurement collect(const std::filesystem::path& folder, const Ending& ending, const Limits& limits,
                    const std::filesystem::path& program_folder, const Lookout& lookout);

}  // namespace peakgate
