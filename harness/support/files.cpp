#include "support/files.h"

#define ZLIB_CONST
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <memory>
#include <random>

#include "support/blocked_signals.h"
#include "support/error.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", path.string(), cause));
}

[[noreturn]] void refuse_as_unreadable(const fs::path& path) {
  refuse(path, fmt::format("cannot be read: {}", std::strerror(errno)));
}

void require_room(const fs::path& path, std::uintmax_t size, std::size_t most_mib) {
  if (size > most_mib << 20) refuse(path, fmt::format("is larger than {} MiB", most_mib));
}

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
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  if (std::error_code unknown; fs::is_regular_file(path, unknown))
    require_room(path, fs::file_size(path, unknown), most_mib);
  std::array<char, 65536> chunk{};
  while (stream.read(chunk.data(), chunk.size()) || stream.gcount() > 0) {
    require_room(path, text.size() + stream.gcount(), most_mib);
    text.append(chunk.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream.eof()) refuse_as_unreadable(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse(path, "is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.starts_with("version https://git-lfs.")) {
    refuse(path, "is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`");
  }
  refuse_conflict_markers(path, text);
  return text;
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("{}: cannot be written: {}", path.string(), cause));
  };
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);  // Through any link.
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) throw refusal(error.message());

  const BlockedSignals so_that_no_draft_is_left;
  const fs::path draft = target.parent_path() / fmt::format(".{:08x}.tmp", std::random_device()());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) throw refusal(std::strerror(errno));
  const bool replaced = write_and_sync(file, content) && rename(draft.c_str(), target.c_str()) == 0;
  const int cause = errno;
  close(file);
  if (replaced) return;
  unlink(draft.c_str());
  throw refusal(std::strerror(cause));
}

std::vector<std::string> stems_in(const fs::path& folder, std::string_view extension) {
  std::vector<std::string> stems;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == extension) stems.push_back(entry.path().stem());
  }
  std::ranges::sort(stems);
  return stems;
}

std::string gzipped(std::string_view text, std::string comment) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  gz_header header{.comment = reinterpret_cast<Bytef*>(comment.data())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string read_gzip_file(const fs::path& path, std::size_t most_mib) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string text;
  std::array<char, 65536> chunk{};
  for (int count = 0; file && (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), count);
    require_room(path, text.size(), most_mib);
  }
  int status = Z_ERRNO;
  if (file) gzerror(file.get(), &status);
  if (status == Z_ERRNO) refuse_as_unreadable(path);
  if (status == Z_BUF_ERROR) refuse(path, "is cut short");
  if (status != Z_OK) refuse(path, "is damaged: it does not unpack to what was packed");
  return text;
}

}  // namespace peakgate
