// The threads on which autograd runs a device's part of backward.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "probe/resident.h"
#include "probe/sync.h"

namespace peakgate::probe::autograd_threads {

inline constinit std::array<std::atomic<pid_t>, 64> ids{};
inline constinit std::atomic<std::size_t> count = 0;

inline void add_this_one() {
  if (const std::size_t place = count++; place < ids.size()) {
    ids[place] = static_cast<pid_t>(syscall(SYS_gettid));
  }
}

inline bool is_running(pid_t thread) {
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", thread);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t length = read(file, text.data(), text.size() - 1);
  close(file);
  const void* name_end = length > 0 ? memrchr(text.data(), ')', length) : nullptr;
  return name_end != nullptr && std::strncmp(static_cast<const char*>(name_end), ") R", 3) == 0;
}

/// They free the last of a graph only after backward has returned, so a reading that did not wait
/// for them would depend on the scheduler. Call it with no lock held.
inline void wait_until_idle() {
  constexpr std::int64_t kLongestNs = 1'000'000'000;
  const KeepErrno keep_errno;
  const std::int64_t deadline = resident::monotonic_ns() + kLongestNs;
  for (const std::atomic<pid_t>& id : ids) {
    while (id != 0 && id != syscall(SYS_gettid) && is_running(id) &&
           resident::monotonic_ns() < deadline) {
      usleep(50);
    }
  }
}

}  // namespace peakgate::probe::autograd_threads
