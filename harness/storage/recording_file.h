// The recording: all that a call measured, before any of it was judged. docs/formats.md describes
// the file. It names no address and needs no other file, so it can be judged on another machine.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/result.h"

namespace peakgate {

inline constexpr const char* kRecordingName = "recording.json.gz";
inline constexpr const char* kRecordingMark = "peakgate recording";  // In the file's first bytes.

/// What was asked for. Its secrets must have been masked.
struct RecordedJob {
  std::string name;
  std::string variant;
  std::string device;
  std::string device_pool;
  bool is_scenario = false;
  bool canary = false;
  std::vector<std::string> command;
  std::vector<std::string> to_record;
  Environment settings;
  std::optional<int> repeat;
  std::optional<Bytes> memory_limit;
  std::optional<Bytes> device_limit;
  std::optional<std::int64_t> step_limit;

  bool operator==(const RecordedJob&) const = default;
};

/// One run of a job's program.
struct RecordedRun {
  RecordedJob job;
  std::string purpose;  // Runs of one job with the same purpose can stand for each other.
  Measurement measurement;
};

struct Recording {
  Provenance provenance;
  std::vector<RecordedRun> runs;
};

/// Keeps each run as text, so that its traces and their symbol tables can go.
class RecordingWriter {
 public:
  void add(const RecordedRun& run);

  /// False, with nothing written, if the runs are more than a reader takes.
  [[nodiscard]] bool write(const std::filesystem::path& file, const Provenance& provenance) const;

 private:
  std::string runs_;
  bool is_too_large_ = false;
};

/// `path` is a recording, or the folder that has one.
std::filesystem::path recording_path(const std::filesystem::path& path);

/// Throws InputError, naming the file and the cause. What it returns is safe to analyse.
Recording read_recording(const std::filesystem::path& path);

}  // namespace peakgate
