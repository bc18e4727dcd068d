#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runner/collect.h"
#include "runner/questions.h"
#include "runner/supervisor.h"

namespace peakgate {

/// One process that stands for a rank of a job, with no other rank running.
struct LoneRank {
  int rank = 0;
  int world_size = 1;
  int on_node = 1;  // How many ranks share a node.
};

struct Program {
  std::vector<std::string> command;
  std::filesystem::path folder;                    // Absolute; empty for the caller's.
  std::map<std::string, std::string> environment;  // Beside the caller's.
  std::filesystem::path log;  // For its output; empty to share peakgate's streams.
  Limits limits;
  /// The folder of the Python package; empty to measure an interpreter like any other program.
  std::filesystem::path python_package;
  std::vector<Question> questions;
  std::optional<VirtualGpu> virtual_gpu;  // In place of any GPUs that the machine has.
  std::optional<LoneRank> lone_rank;
  /// Absolute. On a virtual GPU or in a trial, the only folders in which the program's changes are
  /// real.
  std::vector<std::filesystem::path> writable;

  [[nodiscard]] bool is_shielded() const { return virtual_gpu || limits.is_trial; }
};

/// Runs the program in a fresh process under the probe, which is in the folder `libraries`.
/// Throws InputError if it cannot be started.
Measurement measure(Supervisor& supervisor, const Program& program,
                    const std::filesystem::path& libraries);

}  // namespace peakgate
