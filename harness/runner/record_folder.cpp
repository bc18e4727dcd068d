#include "runner/record_folder.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "record/reader.h"
#include "runner/record_text.h"

namespace peakgate {
namespace fs = std::filesystem;

std::vector<HeaderFile> header_files_in(const fs::path& folder) {
  std::vector<HeaderFile> files;
  std::error_code gone;  // The program may have cleaned the temporary folder.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    if (entry.path().extension() != record::kHeaderSuffix) continue;
    HeaderFile& file = files.emplace_back(HeaderFile{.path = entry});
    char dash = 0;
    std::istringstream(file.path.filename()) >> file.pid >> dash >> file.started_ns;
  }
  std::ranges::sort(files, {}, &HeaderFile::started_ns);
  return files;
}

std::map<pid_t, Bytes> foreign_resident_bytes(const fs::path& folder,
                                              const std::vector<pid_t>& pids) {
  const std::set<pid_t> wanted(pids.begin(), pids.end());
  std::map<pid_t, Bytes> bytes;
  for (const HeaderFile& file : header_files_in(folder)) {
    const auto header = wanted.contains(file.pid) ? record::read_header(file.path) : std::nullopt;
    if (header) bytes[file.pid] = header->foreign_resident_bytes;
  }
  return bytes;
}

void remove_shared_files(const record::Header& header) {
  if (header.exit == record::Exit::kOrderly) return;
  for (const auto& field : header.shared_files) {
    const std::string name = text_of(field);
    const bool is_known =
        name.starts_with(record::kStorageFilePrefix) || name.starts_with(record::kOpenMpFilePrefix);
    if (!is_known || name.rfind('/') != 0) continue;
    std::error_code gone;
    fs::remove("/dev/shm" + name, gone);
  }
}

}  // namespace peakgate
