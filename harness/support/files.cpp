#include "support/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <random>

#include "support/blocked_signals.h"
#include "support/error.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

void refuse_conflict_markers(const fs::path& path, std::string_view text) {
  int number = 1;
  for (std::size_t start = 0; start < text.size(); ++number) {
    const std::string_view line = text.substr(start);
    if (line.starts_with("<<<<<<<") || line.starts_with("=======") || line.starts_with(">>>>>>>")) {
      throw InputError(fmt::format("{}:{}: holds merge-conflict markers", path.string(), number));
    }
    start = std::min(text.find('\n', start), text.size()) + 1;
  }
}

bool write_and_sync(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(file, content.data(), content.size());
    if (written < 0) return false;
    content.remove_prefix(static_cast<std::size_t>(written));
  }
  return fsync(file) == 0;
}

}  // namespace

std::string read_text_file(const fs::path& path, std::size_t most_mib) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: {}", path.string(), cause));
  };
  std::ifstream stream(path, std::ios::binary);
  const auto require_room_for = [&](std::uintmax_t size) {
    if (size > most_mib << 20) throw refuse(fmt::format("is larger than {} MiB", most_mib));
  };
  std::string text;
  if (std::error_code unknown; fs::is_regular_file(path, unknown))
    require_room_for(fs::file_size(path, unknown));
  std::array<char, 65536> chunk{};
  while (stream.read(chunk.data(), chunk.size()) || stream.gcount() > 0) {
    require_room_for(text.size() + stream.gcount());
    text.append(chunk.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream.eof()) throw refuse(fmt::format("cannot be read: {}", std::strerror(errno)));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw refuse("is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.starts_with("version https://git-lfs.")) {
    throw refuse("is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
  }
  refuse_conflict_markers(path, text);
  return text;
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: cannot be written: {}", path.string(), cause));
  };
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);  // Through any link.
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) throw refuse(error.message());

  const BlockedSignals so_that_no_draft_is_left;
  const fs::path draft = target.parent_path() / fmt::format(".{:08x}.tmp", std::random_device()());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) throw refuse(std::strerror(errno));
  const bool replaced = write_and_sync(file, content) && rename(draft.c_str(), target.c_str()) == 0;
  const int cause = errno;
  close(file);
  if (replaced) return;
  unlink(draft.c_str());
  throw refuse(std::strerror(cause));
}

}  // namespace peakgate
