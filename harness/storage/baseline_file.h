// Baselines on disk: FOLDER/DEVICE/NAME.json. docs/formats.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/gate/baseline.h"
#include "storage/json_file.h"

namespace peakgate {

/// `device` may be a GPU's model; its folder keeps only letters, digits, "." and "-".
std::filesystem::path baseline_path(const std::filesystem::path& folder, const std::string& device,
                                    const std::string& name);

/// Throws InputError, naming the file and the cause.
Baseline baseline_in(const JsonFile& file);

/// The same, but empty if there is no such file.
std::optional<Baseline> read_baseline(const std::filesystem::path& path);

/// Replaces the file whole or not at all.
void write_baseline(const std::filesystem::path& path, const Baseline& baseline);

}  // namespace peakgate
