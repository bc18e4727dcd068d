// Reads result.json back. export/result_json writes it, and docs/formats.md describes it.
#pragma once

#include <filesystem>

#include "analysis/result.h"
#include "storage/json_file.h"

namespace peakgate {

inline constexpr const char* kResultName = "result.json";
inline constexpr int kResultFormat = 1;

/// `path` is a result, or the folder that has one.
std::filesystem::path result_path(const std::filesystem::path& path);

/// The only reader of results, of whatever release. Its texts are printable and hold no secret.
/// Throws InputError, naming the file and the cause.
Result result_in(const JsonFile& file);
Result read_result(const std::filesystem::path& path);

}  // namespace peakgate
