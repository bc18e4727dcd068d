#include "probe/hooks/mappings.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "probe/address_map.h"
#include "probe/hooks/next_symbol.h"
#include "probe/imports.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/mapped_files.h"
#include "probe/sync.h"

namespace peakgate::probe::mappings {
namespace {

constinit std::atomic<decltype(&mmap)> next_mmap = nullptr;
constinit std::atomic<decltype(&munmap)> next_munmap = nullptr;
constinit std::atomic<bool> has_seen_shared = false;
constinit AddressMap in_flight;
constinit std::atomic<std::int64_t> mapped_bytes = 0;
constinit bool gives_away_own = false;
constinit std::array<Mapping, 8192> received{};
constinit std::size_t received_count = 0;
[[gnu::tls_model("initial-exec")]] thread_local constinit bool is_receiving = false;

using Path = std::array<char, 96>;

Path path_of(int file) {
  const KeepErrno keep_errno;
  Path link{};
  Path target{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", file);
  return readlink(link.data(), target.data(), target.size() - 1) < 0 ? Path{} : target;
}

bool starts_with(const Path& path, const char* start) {
  return std::strncmp(path.data(), start, std::strlen(start)) == 0;
}

/// Each file takes whole pages.
void count_shared(Mapping mapping) {
  constexpr std::size_t kPage = 4096;
  ledger::add(record::kShared, ledger::in_space(ledger::Space::kMapping, mapping.address),
              (mapping.bytes + kPage - 1) / kPage * kPage);
}

void note_storage(Mapping mapping, const Path& path) {
  // LibTorch's name for it has the process that made it.
  const bool is_own =
      std::strtol(&path[std::strlen(record::kStoragePath)], nullptr, 10) == getpid();
  if (is_receiving) {
    if (is_own || received_count == received.size()) return;
    received[received_count++] = mapping;
    // With no name left, the file lives by its descriptor.
    if (std::strstr(path.data(), " (deleted)") != nullptr)
      in_flight.put(number_of(mapping.address), 1);
  } else if (is_own && !gives_away_own) {
    count_received(mapping);
  }
}

void note_file(Mapping mapping, int file) {
  const Path path = path_of(file);
  if (!starts_with(path, "/dev/shm/")) {
    if (!starts_with(path, "/dev/") && !starts_with(path, "/memfd:"))
      mapped_files::add(mapping.address, mapping.bytes);
    return;
  }
  has_seen_shared = true;
  const bool is_storage =
      counters::header().follows_python && starts_with(path, record::kStoragePath);
  is_storage ? note_storage(mapping, path) : count_shared(mapping);
}

/// A rough count, which only has to tell the program's mappings from what malloc keeps.
void count_mapped(std::int64_t change) {
  if (thread_is_in_probe || imports::is_importing()) return;
  const std::int64_t level = std::max<std::int64_t>(0, mapped_bytes.load(kRelaxed) + change);
  mapped_bytes.store(level, kRelaxed);
  record::Header& header = counters::header();
  const auto most = shared(header.most_mapped[shared(header.steps).load(kRelaxed) > 0 ? 1 : 0]);
  if (level > most.load(kRelaxed)) most.store(level, kRelaxed);
}

void* map(void* hint, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  const auto real = next_mmap.load(std::memory_order_relaxed);
  void* address = real != nullptr ? real(hint, bytes, protection, flags, file, offset)
                                  // NOLINTNEXTLINE(performance-no-int-to-ptr)
                                  : reinterpret_cast<void*>(syscall(
                                        SYS_mmap, hint, bytes, protection, flags, file, offset));
  // A reservation is no memory; allocators that take the place of glibc's map in this way too.
  const bool is_reservation = protection == PROT_NONE || (flags & MAP_NORESERVE) != 0;
  if (address != MAP_FAILED && !is_reservation) count_mapped(static_cast<std::int64_t>(bytes));
  if (address != MAP_FAILED && file >= 0 && (flags & MAP_ANONYMOUS) == 0 && !thread_is_in_probe)
    note_file({address, bytes}, file);
  return address;
}

int unmap(void* address, std::size_t bytes) {
  if (!thread_is_in_probe) {
    mapped_files::remove(address);
    if (has_seen_shared.load(kRelaxed)) {
      in_flight.take(number_of(address));
      ledger::remove(address);
      ledger::remove(ledger::in_space(ledger::Space::kMapping, address));
    }
  }
  count_mapped(-static_cast<std::int64_t>(bytes));
  const auto real = next_munmap.load(std::memory_order_relaxed);
  return real != nullptr ? real(address, bytes)
                         : static_cast<int>(syscall(SYS_munmap, address, bytes));
}

/// Where the record keeps a name of this kind; empty for one that is the program's own affair.
std::span<char> place_for_name(const char* name) {
  static constinit std::atomic<std::size_t> storages = 0;
  auto& places = counters::header().shared_files;
  if (std::strstr(name, record::kOpenMpFilePrefix) == name) return places[0];
  if (std::strstr(name, record::kStorageFilePrefix) != name) return {};
  return places[1 + (storages++ % (places.size() - 1))];
}

/// The name is noted first, so that the runner can remove the file whenever the process is killed.
int open_file(const char* name, int flags, mode_t mode) {
  static constinit NextFunction<decltype(shm_open)> next("shm_open", "librt.so.1");
  const std::span<char> place = (flags & O_EXCL) != 0 ? place_for_name(name) : std::span<char>();
  std::snprintf(place.data(), place.size(), "%s", name);
  const int file = next.get()(name, flags, mode);
  if (file < 0 && !place.empty()) place[0] = '\0';
  return file;
}

}  // namespace

void find_real_functions() {
  next_mmap = reinterpret_cast<decltype(&mmap)>(find_next_symbol("mmap", kLibc));
  next_munmap = reinterpret_cast<decltype(&munmap)>(find_next_symbol("munmap", kLibc));
}

void give_away_own() { gives_away_own = true; }

void count_received(Mapping mapping) {
  in_flight.take(number_of(mapping.address));
  ledger::add(record::kCpu, mapping.address, mapping.bytes);
  count_shared(mapping);
}

std::int64_t descriptors_in_flight() { return in_flight.size(); }

void abandon() {
  in_flight.abandon();
  mapped_files::abandon();
}

void begin_receiving() {
  is_receiving = true;
  received_count = 0;
}

std::span<const Mapping> end_receiving() {
  is_receiving = false;
  return {received.data(), received_count};
}

}  // namespace peakgate::probe::mappings

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

void* mmap(void* hint, std::size_t bytes, int protection, int flags, int file,
           off_t offset) noexcept {
  return peakgate::probe::mappings::map(hint, bytes, protection, flags, file, offset);
}

[[gnu::alias("mmap")]] decltype(mmap64) mmap64;

int munmap(void* address, std::size_t bytes) noexcept {
  return peakgate::probe::mappings::unmap(address, bytes);
}

int shm_open(const char* name, int flags, mode_t mode) {
  return peakgate::probe::mappings::open_file(name, flags, mode);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
