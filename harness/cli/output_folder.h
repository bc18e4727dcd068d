#pragma once

#include <filesystem>

namespace peakgate {

/// The folder of --out, which is this peakgate's alone for as long as this lives.
class OutputFolder {
 public:
  /// Makes the folder, and removes an earlier verdict so that it cannot pass for the new one.
  /// Throws InputError if it cannot be written, or if another peakgate has it.
  explicit OutputFolder(const std::filesystem::path& path, bool with_logs = false);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

 private:
  int lock_ = -1;
};

}  // namespace peakgate
