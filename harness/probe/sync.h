// Locks and guards that never allocate and need no constructor to have run.
#pragma once

#include <sched.h>

#include <atomic>
#include <cerrno>

namespace peakgate::probe {

inline constexpr auto kRelaxed = std::memory_order_relaxed;

/// The record's fields are plain, so that it can be copied and mapped; this shares them safely.
template <typename T>
std::atomic_ref<T> shared(T& field) {
  return std::atomic_ref<T>(field);
}

inline bool is_first_call(std::atomic<bool>& was_called) {
  return !was_called.load(std::memory_order_relaxed) && !was_called.exchange(true);
}

class SpinLock {
 public:
  bool try_lock() { return !taken_.exchange(true, std::memory_order_acquire); }
  void lock() {
    while (!try_lock()) {
      // The holder may have been preempted, so spinning on would only burn its time.
      for (int spins = 0; taken_.load(std::memory_order_relaxed); ++spins) {
        if (spins > kSpinsBeforeYield) sched_yield();
      }
    }
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  static constexpr int kSpinsBeforeYield = 200;
  std::atomic<bool> taken_ = false;
};

// Initial-exec storage is part of the thread's own block, so its first use does not allocate.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit bool thread_is_in_probe = false;

/// The thread runs Python code of peakgate's own. The host memory that it takes is in no pool. What
/// it frees is still counted, since the collector may run there.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit bool thread_is_aside = false;

/// Except Python's small objects, where such code runs all the time and keeps none. Python reuses
/// dead tuples and dicts without asking for them again, and the program's would go uncounted.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit bool thread_counts_objects = false;

/// Marks the thread as doing the probe's own work. What it allocates meanwhile is in no pool, and
/// a hook entered again, as from a signal handler, only forwards instead of deadlocking.
class InProbe {
 public:
  InProbe() : reentered_(thread_is_in_probe) {
    thread_is_in_probe = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~InProbe() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_is_in_probe = reentered_;
  }
  InProbe(const InProbe&) = delete;
  InProbe& operator=(const InProbe&) = delete;

  [[nodiscard]] bool reentered() const { return reentered_; }

 private:
  bool reentered_;
};

/// The program must see the errno that it would have seen unmeasured.
class KeepErrno {
 public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;

 private:
  int saved_ = errno;
};

}  // namespace peakgate::probe
