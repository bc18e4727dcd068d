// Gives out the runs of a recording in the place of new ones.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/plan.h"
#include "storage/recording_file.h"

namespace peakgate {

/// With its secrets masked.
RecordedJob as_recorded(const Job& job);

class Replay {
 public:
  /// Reads the recording of --from. Throws InputError.
  explicit Replay(const Options& options);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const Provenance& provenance() const { return recording_.provenance; }

  /// Those that the options pick, with this folder's baselines and tolerances. Throws InputError if
  /// that is none.
  [[nodiscard]] std::vector<Job> jobs(const Options& options) const;

  [[nodiscard]] bool has(const Job& job, const std::string& purpose) const;

  /// Each run is given once, in the order in which they were made.
  std::optional<Measurement> take(const Job& job, const std::string& purpose);

 private:
  [[nodiscard]] std::vector<RecordedRun>::const_iterator find(const Job& job,
                                                              const std::string& purpose) const;

  std::filesystem::path file_;
  Recording recording_;
};

}  // namespace peakgate
