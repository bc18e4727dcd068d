// Files in gzip's format, whose checksum tells a damaged one from a sound one.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace peakgate {

/// `comment` stands uncompressed at the start, so that the file can be known without unpacking.
std::string gzipped(std::string_view text, std::string comment);

/// Also reads a file that has been unpacked. Throws InputError, naming the file, if it is
/// unreadable, damaged or too large.
std::string read_gzip_file(const std::filesystem::path& path, std::size_t most_mib);

}  // namespace peakgate
