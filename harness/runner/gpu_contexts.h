#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace peakgate {

/// What a process's context and modules take of a GPU: NVML's figure for it, less its pools.
///
/// A card can be shared, and in a container NVML's process ids are another namespace's. So a figure
/// is taken only if the card has no other process, or the ids are the machine's own.
class GpuContexts {
 public:
  /// Cheap enough to call at any rate.
  void look(const std::filesystem::path& records, const std::vector<pid_t>& alive);

  /// The middle reading, since a block may be on its way in any one of them.
  [[nodiscard]] std::optional<std::int64_t> of(pid_t pid, int device) const;

 private:
  std::chrono::steady_clock::time_point next_look_;
  std::map<std::pair<pid_t, int>, std::vector<std::int64_t>> readings_;
};

}  // namespace peakgate
