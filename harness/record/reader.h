// Reads a record, which a program that has gone wrong may have overwritten with anything.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "record/entries.h"
#include "record/header.h"

namespace peakgate::record {

/// With its totals added up. Empty if the file is short or is not a header. One with impossible
/// figures has none, and EBADMSG as its failure.
std::optional<Header> read_header(const std::filesystem::path& path);

/// The packed entries of the record whose header is at `path`. Empty if part of them is missing.
std::optional<std::vector<std::uint8_t>> read_log(const std::filesystem::path& path);

/// Passes on each whole entry, with its slot and figures in range. A torn last entry is dropped.
/// Returns false if the log holds anything else.
bool for_each_entry(std::span<const std::uint8_t> log,
                    const std::function<void(const Entry&)>& receive);

}  // namespace peakgate::record
