// The threads on which autograd runs a device's part of backward. What they and their caller leave
// in memory depends on which runs first, so each waits for the other. Call these with no lock held.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "probe/resident.h"
#include "probe/sync.h"

namespace peakgate::probe::autograd_threads {

struct Thread {
  std::atomic<pid_t> id = 0;
  std::atomic<bool> has_worked = false;  // Since it was last seen idle.
};

inline constinit std::array<Thread, 64> threads{};
inline constinit std::atomic<std::size_t> count = 0;
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Thread* this_one = nullptr;

/// It has called backward, and may not have looked into its own queue yet.
inline constinit std::atomic<pid_t> caller = 0;

inline pid_t own_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

inline void add_this_one() {
  if (const std::size_t place = count++; place < threads.size()) {
    this_one = &threads[place];
    this_one->id = own_id();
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

/// For a second at most. The wait is mostly a few microseconds, which is less than any sleep.
inline void wait_while(auto is_busy) {
  constexpr std::int64_t kAwakeNs = 100'000;
  constexpr std::int64_t kLongestNs = 1'000'000'000;
  const KeepErrno keep_errno;
  const std::int64_t began = resident::monotonic_ns();
  for (std::int64_t waited = 0; waited < kLongestNs && is_busy();
       waited = resident::monotonic_ns() - began) {
    if (waited < kAwakeNs) {
      sched_yield();
    } else {
      usleep(50);
    }
  }
}

inline void begin_backward() {
  if (this_one == nullptr && count > 0) caller = own_id();
}

/// A device's thread ends a backward by queueing a task that wakes the caller, and that task keeps
/// about 1 KiB. A caller that finds the work already done does not take it. On a busy machine that
/// can happen step after step, and would look like a leak.
inline void begin_node() {
  if (this_one != nullptr) this_one->has_worked.store(true, kRelaxed);
  const pid_t id = caller.load(kRelaxed);
  if (id == 0) return;
  if (this_one != nullptr) wait_while([&] { return caller == id && is_running(id); });
  caller = 0;
}

/// They free the last of a graph only after backward has returned.
inline void wait_until_idle() {
  for (Thread& thread : threads) {
    if (&thread == this_one || !thread.has_worked.load(kRelaxed)) continue;
    wait_while([&] { return is_running(thread.id); });
    thread.has_worked = false;
  }
}

}  // namespace peakgate::probe::autograd_threads
