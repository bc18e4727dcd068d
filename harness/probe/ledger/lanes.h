// Each thread counts in a lane, so that threads share no lock and no cache line as they allocate.
// Past record::kLanes, threads share lanes. A lane outlives its threads.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "probe/ledger/nursery.h"
#include "probe/sync.h"
#include "record/header.h"

namespace peakgate::probe {

/// Its lock guards all of it. A thread holds one lane at a time, unless it has lanes::several().
struct alignas(64) Lane {
  SpinLock lock;
  Nursery* nursery = nullptr;
  record::LaneCounts* counts = nullptr;
  std::array<std::int64_t, record::kCountedSlots> limits{};  // See peaks.h.
  std::array<record::Amount, record::kCountedSlots> before_step{};

  /// Others may read these with no lock.
  [[nodiscard]] std::int64_t bytes(record::Slot slot) const {
    return shared(counts->live[slot].bytes).load(kRelaxed);
  }
};

namespace lanes {

/// Null until join().
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Lane* own = nullptr;

/// The calling thread's lane. Null, with the record failed, if there is no memory for one.
Lane* join();

std::span<Lane> in_use();

/// The lock that a thread takes, holding no lane, before it takes more than one.
SpinLock& several();

/// Stops all counting.
struct All {
  static void lock();
  static void unlock();
};

/// Stops all counting for as long as it lives, and adds up the header's totals.
class Pause {
 public:
  Pause();
  ~Pause() { All::unlock(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
};

/// A counted pool's level. With no lock, so other threads' present calls may be in it or not.
std::int64_t level(record::Slot slot);
record::Amount tensor_work();

// These need All.

/// Counts in `header` from now on.
void count_in(record::Header& header);

/// For the child of a fork.
void forget_all();

}  // namespace lanes
}  // namespace peakgate::probe
