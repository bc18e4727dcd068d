#pragma once

#include <filesystem>
#include <vector>

#include "record/header.h"

namespace peakgate {

struct HeaderFile {
  std::filesystem::path path;
  record::Header header;
};

/// The records' headers as they are now, in the order in which their processes started.
std::vector<HeaderFile> headers_in(const std::filesystem::path& folder);

}  // namespace peakgate
