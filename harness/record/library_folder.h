// The one rule, for the probe and the runner, of where code that is not the user's lies.
#pragma once

#include <cstring>

namespace peakgate::record {

/// Packages and the system keep their libraries in a folder called lib, and Python its
/// extensions in site-packages, wherever that is.
inline bool is_in_library_folder(const char* path) {
  return std::strstr(path, "/lib/") != nullptr || std::strstr(path, "/lib64/") != nullptr ||
         std::strstr(path, "/site-packages/") != nullptr;
}

}  // namespace peakgate::record
