#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace peakgate {

/// Reads a file that people edit, less any UTF-8 byte-order mark. Throws InputError, naming the
/// file, if it is unreadable, too large, UTF-16, or holds merge-conflict markers.
std::string read_text_file(const std::filesystem::path& path, std::size_t most_mib);

/// Replaces the file whole or not at all, making its folder if need be. Throws InputError.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// A new private folder, removed with its content on destruction. Its path has no space or colon,
/// which LD_PRELOAD cannot carry.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace peakgate
