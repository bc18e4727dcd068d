#include "runner/header_files.h"

#include <algorithm>

#include "record/reader.h"

namespace peakgate {
namespace fs = std::filesystem;

std::vector<HeaderFile> headers_in(const fs::path& folder) {
  std::vector<HeaderFile> files;
  std::error_code gone;  // The program may have cleaned the temporary folder.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    if (entry.path().extension() != record::kHeaderSuffix) continue;
    if (const auto header = record::read_header(entry.path())) files.push_back({entry, *header});
  }
  std::ranges::sort(files, {}, [](const HeaderFile& file) { return file.header.started_ns; });
  return files;
}

}  // namespace peakgate
