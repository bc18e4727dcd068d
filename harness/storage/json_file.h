#pragma once

#include <filesystem>
#include <string>

#include "storage/json_text.h"

namespace peakgate {

inline constexpr std::size_t kMostJsonMiB = 256;

struct JsonFile {
  std::string path;
  Json document;             // With any secrets masked.
  bool has_secrets = false;  // In the file itself.
};

/// Throws InputError, naming the file and the cause. docs/limits.md has the limits.
JsonFile read_json_file(const std::filesystem::path& path);

/// The same for the file's text, which is left unmasked.
JsonFile parse_json_file(const std::filesystem::path& path, const std::string& text);

}  // namespace peakgate
