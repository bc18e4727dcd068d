// Picks out of a run's many figures the few that are worth telling.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/result.h"

namespace peakgate {

/// All that a run says about one pool of one process.
struct Fault {
  std::string process;
  std::string pool;
  Shape shape = Shape::kNone;
  std::optional<Comparison> level;
  std::optional<Comparison> growth;
  std::optional<Finding> finding;
  Attribution cause;

  [[nodiscard]] Bytes size() const {
    if (level) return level->rise();
    return finding ? finding->bytes : 0;
  }
};

/// Worst first: the pool that ran out, the pools that regressed, then growth that failed no gate.
std::vector<Fault> faults_of(const RunResult& run, Verb verb);

/// What failed in a first run alone, or else new growth that is too slow to fail.
std::optional<Fault> caution_of(const RunResult& run);

/// Those that no comparison tells of. Where there is a baseline, only growth is news, and resident
/// memory is left out if its cause is known.
std::vector<Finding> further_findings(const RunResult& run, Verb verb);

/// The soonest for each kind of memory. After running out, they are no longer forecasts.
std::vector<Forecast> shown_forecasts(const RunResult& run);

/// Over all epochs and processes. Empty where no such pool was measured.
struct Peaks {
  std::string device;
  std::string reserved;
  std::string cpu;
  std::string heap;
};

Peaks highest_peaks(const RunResult& run);

/// "CPU tensors grew by 33.0 MiB, most in activations of layers.*.mlp".
std::string headline_of(const Fault& fault, const std::string& device);

}  // namespace peakgate
