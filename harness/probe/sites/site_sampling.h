// Which blocks get a stack. The gate's counters take every block; this is only for attribution.
//
// Large blocks always do, and so does every tensor under Python. Of the rest, at first nearly all
// do, and then ever fewer, so a short run finds a small leak and a long one pays almost nothing.
#pragma once

#include <cstddef>

#include "probe/sites/sites.h"
#include "probe/sync.h"

namespace peakgate::probe::site_sampling {

/// Counts the block, and says whether it surely gets no site. Any such block is small.
bool passes_over(record::Slot slot, std::size_t bytes);

/// For a block that was not passed over; it may still get no site. Call it outside the probe.
sites::Share share_of(record::Slot slot, std::size_t bytes);

/// Starts again from the densest rate. Until the first call, the heap has the sparsest, and
/// only its large blocks surely get a stack.
void sample_densely();

/// From now on every tensor gets a stack.
void sample_every_tensor();

namespace detail {

/// In bytes for the heap, and in blocks for tensors.
struct Pace {
  std::atomic<std::int64_t> gap;          // The mean between samples.
  std::atomic<std::size_t> certain_from;  // The size of a block that always gets a stack.
};

struct Countdown {
  std::int64_t left = 0;
  std::int64_t drawn_for = 0;
  std::uint64_t draws = 0;
};

inline constexpr std::int64_t kWidestHeapGap = 1 << 20;
inline constexpr std::size_t kLargeBlock = 64 << 10;
inline constinit Pace heap_pace{kWidestHeapGap, kLargeBlock};
inline constinit Pace tensor_pace{1, kLargeBlock};
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Countdown heap_countdown;
[[gnu::tls_model("initial-exec")]] inline thread_local constinit Countdown tensor_countdown;

}  // namespace detail

[[gnu::always_inline]] inline bool passes_over(record::Slot slot, std::size_t bytes) {
  const bool is_heap = slot == record::kHeap;
  const detail::Pace& pace = is_heap ? detail::heap_pace : detail::tensor_pace;
  detail::Countdown& countdown = is_heap ? detail::heap_countdown : detail::tensor_countdown;
  if (bytes >= pace.certain_from.load(kRelaxed)) return false;
  countdown.left -= is_heap ? static_cast<std::int64_t>(bytes) : 1;
  return countdown.left > 0 && countdown.drawn_for == pace.gap.load(kRelaxed);
}

}  // namespace peakgate::probe::site_sampling
