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

/// What was measured, and each run's verdict and reason; not its comparisons with the baseline.
/// Throws InputError, naming the file and the cause.
Result result_in(const JsonFile& file);
Result read_result(const std::filesystem::path& path);

}  // namespace peakgate
