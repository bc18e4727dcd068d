#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "analysis/measurement.h"
#include "runner/supervisor.h"

namespace peakgate {

struct Limits {
  std::optional<std::chrono::milliseconds> time;
  std::optional<Bytes> memory;
  std::optional<Bytes> device;
};

/// Reads the records in `folder`, and decides how the run ended and what could not be measured.
///
/// A process counts if it made a mark or allocated a tensor; shells and helpers do not. The first
/// to start that has marks is "main", and the others are "worker:N" in the order of their start.
Measurement collect(const std::filesystem::path& folder, const Ending& ending,
                    const Limits& limits);

/// For each process that has a record now, the resident bytes that are in none of its host pools.
std::map<pid_t, Bytes> foreign_resident_bytes(const std::filesystem::path& folder);

}  // namespace peakgate
