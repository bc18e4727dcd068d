#pragma once

#include <array>
#include <cstdint>

#include "peakgate/probe_api.h"
#include "probe/ledger/block_table.h"
#include "probe/page_vector.h"
#include "probe/watch/repetitions.h"
#include "probe/watch/watch_stacks.h"
#include "record/layout.h"

namespace peakgate::probe {

/// A watch follows tensors and the heap.
constexpr bool can_watch(record::Slot slot) { return slot <= record::kHeap; }

/// A set of such pools, with a bit for each slot.
using Slots = std::uint32_t;
constexpr Slots only(record::Slot slot) { return Slots{1} << slot; }

/// What happens in some pools during one block of a program's code. It has counters of its own, and
/// every block has its stack, so it is exact and leaves the run's figures alone. Not thread-safe.
class Watch {
 public:
  using Figure = detail::Figure;
  using Sentence = std::array<char, 200>;

  struct Share {
    WatchStacks::Id stack;
    std::int64_t bytes;
  };

  Watch(Slots slots, std::int64_t repetitions, bool with_sites)
      : slots_(slots), repetitions_(repetitions), with_sites_(with_sites) {}

  [[nodiscard]] Slots slots() const { return slots_; }

  /// The first of many repetitions may import and compile, and needs no sites to explain growth.
  [[nodiscard]] bool takes_sites() const { return with_sites_ && (repetitions_ < 4 || done_ > 0); }

  /// A null `stack` stands for that of the latest call of backward.
  void add(Block block, const CallStack* stack);
  void remove(Block block);
  void note_backward(const CallStack& stack);
  void end_repetition();

  /// False if the kernel refused memory, so that a block may have been missed.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  [[nodiscard]] peakgate_watch_figures_v1 figures_of(record::Slot slot) const;
  [[nodiscard]] peakgate_watch_figures_v1 figures_together() const;

  /// As peakgate_watch_fault_v1 gives it.
  [[nodiscard]] Sentence fault_in(record::Slot slot, Figure figure, std::int64_t limit) const;

  /// Each stack's part of a figure. The caller clears it.
  [[nodiscard]] PageVector<Share> shares_of(record::Slot slot, Figure figure) const;
  [[nodiscard]] const WatchStacks& stacks() const { return stacks_; }

  [[nodiscard]] std::size_t mapped_bytes() const;
  void clear();

 private:
  /// Relative to the watch's start.
  struct Level {
    std::int64_t now = 0;
    std::int64_t peak = 0;
    std::int64_t peaks_reached = 0;

    void change(std::int64_t bytes);
  };
  struct Pool {
    Level level;
    record::Amount kept;
    record::Amount allocated;
    Repetitions repetitions;
  };
  /// As in sites.h, a peak is not copied: a site saves what it held when it next changes.
  struct Site {
    WatchStacks::Id stack;
    record::Slot slot;
    std::int64_t live;
    std::int64_t at_peak;
    std::int64_t peaks_seen;
    std::int64_t growth;
  };

  std::uint32_t site_of(WatchStacks::Id stack, record::Slot slot);
  void count_kept(Block block, int sign);

  Slots slots_;
  std::int64_t repetitions_;
  std::int64_t done_ = 0;
  bool with_sites_;
  bool is_whole_ = true;
  std::array<Pool, record::kHeap + 1> pools_{};
  Level together_;
  BlockTable kept_;  // Born during the watch, each with its site's number, from 1, as `birth`.
  BlockTable site_numbers_;
  PageVector<Site> sites_;
  WatchStacks stacks_;
  WatchStacks::Id latest_backward_ = 0;
};

}  // namespace peakgate::probe
