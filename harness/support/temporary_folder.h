#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace peakgate {

/// A new private folder, removed with its content on destruction. Its path has no space or colon,
/// which LD_PRELOAD cannot carry.
class TemporaryFolder {
 public:
  enum class Medium : std::uint8_t {
    kAny,           // In TMPDIR.
    kDisk,          // There too, unless that is in memory and /var/tmp is not.
    kSharedMemory,  // In /dev/shm.
  };

  static bool has_shared_memory();

  explicit TemporaryFolder(Medium medium = Medium::kAny);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// From now on, the names of the folders that this process and its forks make share a random start.
void mark_temporary_folders();

/// Puts that start in the environment, so that `bisect` and each peakgate below it use it too.
void hand_on_temporary_mark();

/// The marked folders that are still there.
std::vector<std::filesystem::path> temporary_folders_left();

}  // namespace peakgate
