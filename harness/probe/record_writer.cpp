#include "probe/record_writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "probe/ledger/counters.h"
#include "probe/ledger/lanes.h"
#include "probe/resident.h"

namespace peakgate::probe::record_writer {
namespace {

using Path = std::array<char, PATH_MAX>;
using record::Live;

constinit Path folder{};  // Kept, since the program may change its environment before it forks.
constinit Live* live = nullptr;
constinit int unreported_error = 0;  // Why there is no `live`.
constinit std::uint64_t log_bytes = 0;
constinit std::int64_t unpacked_log_bytes = 0;

template <typename... Values>
const char* in_folder(Path& path, const char* format, Values... values) {
  const std::size_t used = std::snprintf(path.data(), path.size(), "%s/", folder.data());
  if (used < path.size()) std::snprintf(&path[used], path.size() - used, format, values...);
  return path.data();
}

/// Returns -1, with errno set, also if `size` is over the limit on files, whose signal would kill.
int open_file(const char* suffix, int flags, std::uint64_t size) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
    return -1;
  }
  static constinit Path path{};
  const record::Header& header = counters::header();
  in_folder(path, "%d-%lld%s", header.pid, static_cast<long long>(header.started_ns), suffix);
  return ::open(path.data(), flags | O_CREAT | O_CLOEXEC, 0600);
}

/// Returns an errno, or 0.
int write_whole(int file, const void* bytes, std::size_t size) {
  const ssize_t written = write(file, bytes, size);
  if (written < 0) return errno;
  return std::cmp_equal(written, size) ? 0 : ENOSPC;
}

int map_live() {
  const int file = open_file(record::kHeaderSuffix, O_RDWR | O_EXCL, sizeof(Live));
  if (file < 0) return errno;
  // Not just sized: a store to a hole of a full disk would kill the program.
  int error = posix_fallocate(file, 0, sizeof(Live));
  void* mapping = error != 0 ? MAP_FAILED
                             : mmap(nullptr, sizeof(Live), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_POPULATE, file, 0);
  if (mapping != MAP_FAILED) live = static_cast<Live*>(mapping);
  if (error == 0 && live == nullptr) error = errno;
  close(file);
  return error;
}

bool is_writing() { return live != nullptr && shared(live->header.failure).load(kRelaxed) == 0; }

void write_tail() {
  const int file = open_file(record::kLogSuffix, O_WRONLY | O_APPEND, log_bytes);
  if (file < 0) return counters::fail(errno);
  if (const int error = write_whole(file, live->tail.data(), live->tail.size())) {
    counters::fail(error);
  }
  close(file);
  publish();
}

/// Only a process that has marks is missed; a shell or a compiler with no record is not.
void report_loss() {
  const record::Header& header = counters::header();
  if (header.steps == 0 && !header.has_own_marks) return;
  static constinit std::array<Path, 2> paths{};
  std::rename(in_folder(paths[0], "%s", record::kWholeName),
              in_folder(paths[1], "%s%d", record::kLostPrefix, std::exchange(unreported_error, 0)));
}

}  // namespace

void open() {
  log_bytes = unpacked_log_bytes = unreported_error = 0;
  detail::packing = {};
  if (const char* named = std::getenv(record::kFolderVariable); named != nullptr) {
    std::snprintf(folder.data(), folder.size(), "%s", named);
  }
  if (folder[0] == '\0') return;

  record::Header& header = counters::header();
  header.pid = getpid();
  header.started_ns = resident::monotonic_ns();
  unreported_error = map_live();
  if (live == nullptr) return;
  const lanes::Pause pause;
  counters::leave_out(sizeof(Live));
  // The magic number goes last, so that a process killed meanwhile has no header, not half of one.
  const std::uint64_t magic = std::exchange(header.magic, 0);
  live->header = header;
  shared(live->header.magic).store(header.magic = magic, std::memory_order_release);
  lanes::count_in(live->header);
}

void detail::append(std::span<const std::uint8_t> packed, std::size_t unpacked_bytes) {
  unpacked_log_bytes += static_cast<std::int64_t>(unpacked_bytes);
  if (live != nullptr && unpacked_log_bytes > record::kMaxLogBytes) counters::fail(E2BIG);
  // After a failure nothing more is written: entries after a torn one could not be read.
  while (!packed.empty() && is_writing()) {
    const std::size_t used = log_bytes % Live::kTailBytes;
    const std::size_t size = std::min(packed.size(), Live::kTailBytes - used);
    std::memcpy(&live->tail[used], packed.data(), size);
    packed = packed.subspan(size);
    log_bytes += size;
    if (used + size == Live::kTailBytes) write_tail();
  }
}

void append_fact(const char* key, const char* value) {
  record::FactEntry fact;
  std::strncpy(fact.key.data(), key, fact.key.size() - 1);
  std::strncpy(fact.value.data(), value, fact.value.size() - 1);
  append(fact);
}

void publish() {
  if (is_writing()) shared(live->log_bytes).store(log_bytes, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // A kill may come before any later store.
  if (unreported_error != 0) report_loss();
}

void prepare_fork() {
  if (live != nullptr) counters::unmapped = live->header;
}

void finish_fork_in_child() {
  if (live == nullptr) return;
  lanes::count_in(counters::unmapped);
  munmap(std::exchange(live, nullptr), sizeof(Live));
  counters::leave_out(-std::int64_t{sizeof(Live)});
}

}  // namespace peakgate::probe::record_writer
