// Counts each block as it is born and as it dies. Thread-safe.
//
// The usual case is inline and takes one uncontended lock: a block that has no site, and that dies
// in its own step, on its own thread, while it is still in the nursery.
#pragma once

#include <cstddef>
#include <cstdint>

#include "probe/alarm.h"
#include "probe/ledger/ages.h"
#include "probe/ledger/lanes.h"
#include "probe/ledger/peaks.h"
#include "probe/page_vector.h"
#include "probe/sites/site_sampling.h"
#include "probe/watch/watches.h"

namespace peakgate::probe::ledger {

/// Blocks of different spaces may have the same address, as when a device's memory is really the
/// host's, or a pool's blocks lie in one from malloc.
enum class Space : std::uint8_t {
  kHost,
  kDevice,
  kPinned,
  kDriver,  // What NVIDIA's driver has handed out, on the host or a device.
  kHandle,  // The same, where it gives no address.
  kUnseen,  // What an allocator holds from a driver that has no hooks, by device.
  kMapping,
};

inline constexpr int kAddressBits = 52;  // The most that any kernel hands out unasked.

/// What the functions below take for a block's address. For the host it is the address itself.
inline void* in_space(Space space, void* address) {
  if (address == nullptr) return nullptr;
  return static_cast<char*>(address) +
         (std::uint64_t{static_cast<std::uint8_t>(space)} << kAddressBits);
}

inline std::uint64_t address_of(Block block) {
  return block.address & ((std::uint64_t{1} << kAddressBits) - 1);
}

/// Counts a new block, and returns its address. Null is ignored.
void* add(record::Slot slot, void* address, std::size_t bytes);

/// The same, for bytes whose line is not the caller's.
void add_without_site(record::Slot slot, void* address, std::size_t bytes);

/// Call before the block is released, or another thread could be given its address first.
void remove(const void* address);

/// The same, and returns the block; an empty one for an address that is not counted.
Block take(const void* address);

/// The same, for the probe's own use. Needs InProbe.
Block take_in_probe(const void* address);

/// Undoes take(), but for the site.
void restore(Block block);

/// Takes a block that was born in this step off its site; it stays counted. Needs a Pause.
void drop_site_if_newborn(const void* address);

/// The live block that starts at a host address, or an empty one. Needs InProbe.
Block block_at(std::uint64_t address);

/// The shares, as in Tracked, of a pool's live blocks. The caller clears them. Needs InProbe.
PageVector<Block> shares_of(record::Slot slot);

// These are for the child of a fork, and need all the lanes.

/// Its log has none of its parent's stacks.
void forget_sites();

/// Leaves what it has inherited to its parent's count.
void forget_all();

namespace detail {

/// The space and the address: the top byte of a pointer may be a tag.
inline std::uint64_t key_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) << 8 >> 8;
}

/// True if the thread is now in the probe and holds its lane. It never waits, so that the hooks
/// need save no registers for a call.
[[gnu::always_inline]] inline bool try_enter(Lane* lane) {
  if (lane == nullptr || watches::watched_slots.load(kRelaxed) != 0) return false;
  thread_is_in_probe = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return lane->lock.try_lock() || (thread_is_in_probe = false);
}

[[gnu::always_inline]] inline void leave(Lane& lane) {
  lane.lock.unlock();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread_is_in_probe = false;
}

/// Returns whether the lane must settle.
[[gnu::always_inline]] inline bool count(Lane& lane, record::Slot slot, record::Amount change) {
  record::Amount& live = lane.counts->live[slot];
  const std::int64_t bytes = live.bytes + change.bytes;
  const std::int64_t limit = lane.limits[slot];
  live.blocks += change.blocks;
  shared(live.bytes).store(bytes, kRelaxed);
  return bytes > limit;
}

[[gnu::always_inline]] inline void count_work(Lane& lane, std::int64_t bytes) {
  record::Amount& work = lane.counts->tensor_work;
  shared(work.bytes).store(work.bytes + bytes, kRelaxed);
  shared(work.blocks).store(work.blocks + 1, kRelaxed);
}

void* add_in_full(record::Slot slot, void* address, std::size_t bytes, bool may_have_site);
void* evict_add_and_leave(record::Slot slot, void* address, std::size_t bytes);
void* settle_and_leave(record::Slot slot, void* address);
void remove_and_leave(std::uint64_t key);

}  // namespace detail

[[gnu::always_inline]] inline void* add(record::Slot slot, void* address, std::size_t bytes) {
  if (address == nullptr || thread_is_in_probe) return address;
  if (thread_is_aside && (slot == record::kHeap || slot == record::kCpu)) [[unlikely]] {
    return address;
  }
  Lane* const lane = lanes::own;
  if (!site_sampling::passes_over(slot, bytes)) [[unlikely]] {
    return detail::add_in_full(slot, address, bytes, /*may_have_site=*/true);
  }
  if (alarm::is_set() || !detail::try_enter(lane)) [[unlikely]] {
    return detail::add_in_full(slot, address, bytes, /*may_have_site=*/false);
  }
  const std::uint64_t key = detail::key_of(address);
  Block& place = lane->nursery->blocks[Nursery::place_of(key)];
  if (place) [[unlikely]] {
    return detail::evict_add_and_leave(slot, address, bytes);
  }
  place = Block::of(key, slot, bytes, ages::now);
  const auto size = static_cast<std::int64_t>(bytes);
  if (slot < record::kPinned) detail::count_work(*lane, size);
  if (detail::count(*lane, slot, {size, 1})) return detail::settle_and_leave(slot, address);
  detail::leave(*lane);
  return address;
}

[[gnu::always_inline]] inline void remove(const void* address) {
  if (address == nullptr || thread_is_in_probe) return;
  Lane* const lane = lanes::own;
  if (!detail::try_enter(lane)) [[unlikely]] {
    take(address);
    return;
  }
  const std::uint64_t key = detail::key_of(address);
  Block& place = lane->nursery->blocks[Nursery::place_of(key)];
  const Block block = place;
  if (block.address != key || block.has_site || block.birth != ages::now) [[unlikely]] {
    return detail::remove_and_leave(key);
  }
  place = {};
  if (detail::count(*lane, block.slot, {-static_cast<std::int64_t>(block.bytes), -1}))
      [[unlikely]] {
    detail::settle_and_leave(block.slot, nullptr);
    return;
  }
  detail::leave(*lane);
}

}  // namespace peakgate::probe::ledger
