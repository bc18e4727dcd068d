#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/temporary_folder.h"

namespace peakgate {

/// Reads a file that people edit, less any UTF-8 byte-order mark. Throws InputError, naming the
/// file, if it is unreadable, too large, UTF-16, a Git LFS pointer, or holds merge-conflict
/// markers.
std::string read_text_file(const std::filesystem::path& path, std::size_t most_mib);

/// Replaces the file whole or not at all, making its folder if need be. Throws InputError.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// The names, less `extension`, of the folder's files that have it. Sorted; none for no folder.
std::vector<std::string> stems_in(const std::filesystem::path& folder, std::string_view extension);

/// In gzip's format, whose checksum tells a damaged file from a sound one. `comment` stands
/// uncompressed at the start, so that the file can be known without unpacking.
std::string gzipped(std::string_view text, std::string comment);

/// Also reads a file that has been unpacked. Throws InputError, naming the file, if it is
/// unreadable, damaged or too large.
std::string read_gzip_file(const std::filesystem::path& path, std::size_t most_mib);

}  // namespace peakgate
