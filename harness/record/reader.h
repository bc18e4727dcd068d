#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <variant>

#include "record/layout.h"

namespace peakgate::record {

using Entry =
    std::variant<ContextEntry, ReadingEntry, SampleEntry, HeldEntry, OutOfMemoryEntry, FactEntry,
                 FileEntry, FrameEntry, CallEntry, StackEntry, CensusEntry, SiteEntry>;

/// Empty if the file is short or is not a header.
std::optional<Header> read_header(const std::filesystem::path& path);

/// Passes on each whole entry, with its slot in range. A torn last entry is dropped. Returns false
/// if the log holds anything else.
bool read_log(const std::filesystem::path& path, const std::function<void(const Entry&)>& receive);

}  // namespace peakgate::record
