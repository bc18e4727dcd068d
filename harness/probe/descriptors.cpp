#include "probe/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "probe/hooks/mappings.h"
#include "probe/ledger/counters.h"
#include "probe/record_writer.h"

namespace peakgate::probe::descriptors {
namespace {

using Kind = std::array<char, 200>;

constinit std::int64_t next_to_name = 32;

/// opendir() would allocate.
template <typename Visit>
void for_each_name(int folder, Visit visit) {
  constexpr std::size_t kLengthPlace = 16;  // In linux_dirent64.
  constexpr std::size_t kNamePlace = 19;
  alignas(8) static constinit std::array<char, 4096> entries{};
  lseek(folder, 0, SEEK_SET);
  for (long size = 0;
       (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    std::uint16_t length = 0;
    for (long at = 0; at < size; at += length) {
      std::memcpy(&length, &entries[at + kLengthPlace], sizeof length);
      if (entries[at + kNamePlace] != '.') visit(&entries[at + kNamePlace]);
    }
  }
}

/// A file's folder, LibTorch's prefix, or a word such as "socket".
Kind kind_of(int folder, const char* name) {
  Kind kind{};
  if (readlinkat(folder, name, kind.data(), kind.size() - 1) < 0) return kind;
  char* end = std::strchr(kind.data(), ':');
  if (kind[0] == '/') end = std::strrchr(kind.data(), '/') + 1;
  if (std::strstr(kind.data(), record::kStoragePath) == kind.data())
    end = &kind[std::strlen(record::kStoragePath)];
  if (end != nullptr) std::fill(end, kind.end(), '\0');
  return kind;
}

/// By Boyer and Moore's vote, which needs no table.
void name_majority(int folder) {
  Kind leader{};
  std::int64_t lead = 0;
  for_each_name(folder, [&](const char* name) {
    const Kind kind = kind_of(folder, name);
    if (lead == 0) leader = kind;
    lead += kind == leader ? 1 : -1;
  });
  lead = 0;
  for_each_name(folder,
                [&](const char* name) { lead += kind_of(folder, name) == leader ? 1 : -1; });
  if (lead > 0) record_writer::append_fact("most of descriptors", leader.data());
}

}  // namespace

void read() {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  std::int64_t count = -1 - mappings::descriptors_in_flight();
  for_each_name(folder, [&](const char* /*name*/) { ++count; });
  if (count >= next_to_name) {
    next_to_name = count * 2;
    name_majority(folder);
  }
  close(folder);
  counters::set_level(record::kDescriptors, std::max<std::int64_t>(count, 0), 0);
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0)
    counters::header().descriptor_limit =
        static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

}  // namespace peakgate::probe::descriptors
