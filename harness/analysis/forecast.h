// When growth that goes on as it was measured would use up the memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/finding.h"

namespace peakgate {

struct Capacity {
  Bytes bytes = 0;
  std::string source;  // "option", "limit", "device", "machine", "/dev/shm" or "ulimit -n".
};

struct ForecastInputs {
  std::optional<Capacity> host;  // For the resident memory of the process tree.
  ByPool<Capacity> devices;
  std::optional<std::int64_t> epoch_steps;  // Of the main phase, in the real job.
};

struct Forecast {
  std::string pool;  // Stands for the memory: a device's tensors, `rss`, or a limited pool.
  std::string process;
  Shape shape = Shape::kNone;
  std::string phase;  // Whose steps are counted.
  Capacity capacity;
  // The line: after n steps the peak is start + n * bytes_per_step. For an accumulation n starts
  // again in each epoch; for a leak it goes on.
  Bytes start = 0;
  double bytes_per_step = 0;
  std::optional<std::int64_t> epoch_steps;  // Unknown for a leak seen in a single epoch.
  std::optional<Moment> runs_out;           // Empty if the epoch always ends first.
  std::int64_t steps = 0;                   // The n at which it runs out, or the epoch ends.
  Bytes peak = 0;                           // What is needed by then.

  /// That this machine is large enough for any likely job goes without saying.
  [[nodiscard]] bool is_worth_showing() const {
    constexpr std::int64_t kLongJobSteps = 10'000'000;
    return (is_device_pool(pool) || capacity.source == "option" || capacity.source == "limit") ||
           (runs_out && steps <= kLongJobSteps);
  }
};

/// One for each leak and accumulation among `findings` whose memory has a capacity, the soonest
/// first. The pools of one memory are summed. `others` is the host memory of the other processes.
std::vector<Forecast> forecast(const Trace& trace, const std::vector<Finding>& findings,
                               const ForecastInputs& inputs, Bytes others = 0);

}  // namespace peakgate
