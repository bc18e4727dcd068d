#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/supervisor.h"
#include "storage/recording_file.h"

namespace peakgate {

/// The folder of --out, which is this peakgate's alone for as long as this lives.
class OutputFolder {
 public:
  /// Makes the folder, and removes an earlier call's output so that it cannot pass for the new one.
  /// If one of `inputs` is its recording, that stays, with the logs of its runs. Throws InputError
  /// if it cannot be written, or if another peakgate has it.
  explicit OutputFolder(std::filesystem::path path, const std::vector<std::string>& inputs = {});
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Throws InputError if the result or the report would replace a file that is not peakgate's.
  void refuse_to_replace_others(bool with_page) const;

  /// Makes the folder of these logs, and lists them there for the next call to remove.
  void expect_logs(const std::vector<std::filesystem::path>& logs) const;

  /// Writes the result, the recording if there is one, the snapshot and the report, and says where
  /// they are. Throws InputError only for the result, on which the verdict depends.
  void deliver(const Result& result, const RecordingWriter* recording, bool with_page,
               Supervisor& supervisor) const;

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

/// Whether one of `inputs` is the folder `out` with a result, that result, or its recording.
bool has_input(const std::filesystem::path& out, const std::vector<std::string>& inputs);

/// For a call that ends in an error, with arguments that need not parse: removes an earlier call's
/// output from its --out. A result that the arguments name stays, as does another peakgate's.
void clear_output_after_error(const std::vector<std::string>& arguments);

}  // namespace peakgate
