#include "probe/record_writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "probe/ledger.h"
#include "probe/resident.h"
#include "probe/sync.h"

namespace peakgate::probe::record_writer {
namespace {

using Path = std::array<char, PATH_MAX>;

constinit Path folder{};  // Kept, since the program may change its environment before it forks.
constinit Path log_path{};
constinit std::int64_t log_bytes = 0;
constinit std::array<char, 8192> pending{};
constinit std::size_t pending_bytes = 0;

bool make_path(Path& path, const char* suffix) {
  const record::Header& header = ledger::header();
  const int length = std::snprintf(path.data(), path.size(), "%s/%d-%lld%s", folder.data(),
                                   header.pid, static_cast<long long>(header.started_ns), suffix);
  return length > 0 && static_cast<std::size_t>(length) < path.size();
}

/// Leaves a short file if it fails, which the runner reports.
record::Header* map_header() {
  Path path;
  if (!make_path(path, record::kHeaderSuffix)) return nullptr;
  const int file = ::open(path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return nullptr;
  // Written, not just sized: a store to a hole of a full disk would kill the program.
  const bool written =
      write(file, &ledger::header(), sizeof(record::Header)) == sizeof(record::Header);
  void* mapping =
      written ? mmap(nullptr, sizeof(record::Header), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
              : MAP_FAILED;
  close(file);
  return mapping == MAP_FAILED ? nullptr : static_cast<record::Header*>(mapping);
}

}  // namespace

void open() {
  log_path[0] = '\0';
  log_bytes = 0;
  pending_bytes = 0;
  if (const char* named = std::getenv(record::kFolderVariable); named != nullptr) {
    std::snprintf(folder.data(), folder.size(), "%s", named);
  }
  if (folder[0] == '\0') return;

  record::Header& header = ledger::header();
  header.pid = getpid();
  header.parent_pid = getppid();
  header.started_ns = resident::monotonic_ns();
  record::Header* mapped = map_header();
  if (mapped == nullptr) return;
  ledger::AllShards all_shards;
  const std::scoped_lock hold(all_shards);
  ledger::move_to(*mapped);
  if (!make_path(log_path, record::kLogSuffix)) ledger::fail(ENAMETOOLONG);
}

void append_bytes(const void* bytes, std::size_t size) {
  if (pending_bytes + size > pending.size()) flush();
  std::memcpy(&pending[pending_bytes], bytes, size);
  pending_bytes += size;
}

void append_fact(const char* key, const char* value) {
  record::FactEntry fact;
  std::strncpy(fact.key.data(), key, fact.key.size() - 1);
  std::strncpy(fact.value.data(), value, fact.value.size() - 1);
  append(fact);
}

void flush() {
  const std::size_t size = pending_bytes;
  pending_bytes = 0;
  // After a failure nothing more is written: entries after a torn one could not be read.
  if (size == 0 || log_path[0] == '\0' || shared(ledger::header().failure).load() != 0) return;
  log_bytes += static_cast<std::int64_t>(size);
  if (log_bytes > record::kMaxLogBytes) return ledger::fail(EFBIG);
  const int file = ::open(log_path.data(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return ledger::fail(errno);
  const ssize_t written = write(file, pending.data(), size);
  if (std::cmp_not_equal(written, size)) ledger::fail(written < 0 ? errno : ENOSPC);
  close(file);
}

}  // namespace peakgate::probe::record_writer
