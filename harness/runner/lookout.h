#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace peakgate {

/// A process's resident memory as seen from outside, for one that is killed before it can say.
struct Sighting {
  std::int64_t time_us = 0;  // CLOCK_MONOTONIC.
  std::int64_t high_water = 0;
  std::int64_t file_backed = 0;
};

/// The last of each process.
using Sightings = std::map<pid_t, Sighting>;

/// Looks, while a command runs, for what its records will not show.
class Lookout {
 public:
  Lookout(std::filesystem::path records, bool has_step_limit, bool has_real_gpus)
      : records_(std::move(records)),
        has_step_limit_(has_step_limit),
        has_real_gpus_(has_real_gpus) {}

  /// Cheap enough to call at any rate. True once every trainer has ended at the step limit and a
  /// Python launcher only waits, as Lightning's does, for a result that they will never send.
  bool look();

  /// The name of a process that had LibTorch and no probe; empty if none was seen.
  [[nodiscard]] const std::string& unentered() const { return unentered_; }

  [[nodiscard]] const Sightings& sightings() const { return sightings_; }

  /// What a process's context and modules take of a GPU: NVML's figure for it, less its pools. It
  /// is the middle reading, since a block may be on its way in any one of them.
  [[nodiscard]] std::optional<std::int64_t> context_of(pid_t pid, int device) const;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool has_only_launchers_among(const std::vector<pid_t>& alive) const;
  void read_contexts(const std::vector<pid_t>& alive);

  std::filesystem::path records_;
  bool has_step_limit_;
  bool has_real_gpus_;
  std::map<std::pair<pid_t, int>, std::vector<std::int64_t>> contexts_;
  std::string unentered_;
  Sightings sightings_;
  Clock::time_point next_look_;
  Clock::time_point next_context_reading_;
  Clock::time_point idle_since_ = Clock::now();
  std::int64_t ticks_ = 0;
};

}  // namespace peakgate
