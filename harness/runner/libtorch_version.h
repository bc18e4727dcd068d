#pragma once

#include <filesystem>
#include <string>

namespace peakgate {

/// The release of the LibTorch or PyTorch that `libc10` is part of, such as "2.14.1", read from the
/// files installed beside it. Empty if they are not there.
std::string libtorch_version(const std::filesystem::path& libc10);

}  // namespace peakgate
