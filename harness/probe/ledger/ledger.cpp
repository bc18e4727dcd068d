#include "probe/ledger/ledger.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "probe/ledger/counters.h"
#include "probe/ledger/old_blocks.h"
#include "probe/peak/peak_steps.h"
#include "probe/sampler.h"

namespace peakgate::probe::ledger {
namespace {

using detail::key_of;

/// By region, the lane in whose nursery another thread last found a block.
constinit std::array<std::atomic<std::uint8_t>, 1024> likeliest_lane{};

// All of these need InProbe and the lane, which they may let go of meanwhile.

void count(Lane& lane, Block block, int sign) {
  const record::Amount change{.bytes = sign * static_cast<std::int64_t>(block.bytes),
                              .blocks = sign};
  if (block.birth != ages::now) ages::count_older(lane, block, change);
  if (detail::count(lane, block.slot, change)) peaks::settle(lane, block.slot);
}

Block release(Lane& lane, const Tracked& tracked) {
  const auto& [block, share] = tracked;
  if (share) sites::remove(share.birth, static_cast<std::int64_t>(share.bytes));
  if (share && block.slot < record::kHeap) peak_steps::remove(block);
  if (share && block.birth != ages::now) {
    const std::uint32_t stretch = counters::header().stretch;
    const std::uint32_t back = ages::stretches_since(block);
    if (back < record::kCohorts) sites::note_life(share.birth, stretch - back, stretch);
  }
  if (watches::follow(block)) watches::remove(block);
  count(lane, block, -1);
  return block;
}

/// An address can only come twice if its release went past the hooks. The first then counts as
/// dead.
void vacate(Lane& lane, std::size_t place, std::uint64_t for_address) {
  while (lane.nursery->blocks[place]) {
    Tracked leaving = lane.nursery->take(place);
    if (leaving.block.address != for_address) {
      old_blocks::prefetch(leaving.block.address);
      const Tracked waiting = lane.nursery->take(Nursery::kDoor);
      lane.nursery->put(Nursery::kDoor, leaving);
      leaving = waiting.block ? old_blocks::insert(waiting) : Tracked{};
    }
    if (leaving.block) release(lane, leaving);
  }
}

Block insert_new(Lane& lane, record::Slot slot, void* address, std::size_t bytes,
                 const sites::Share& share = {}) {
  const std::uint64_t key = key_of(address);
  const std::size_t place = Nursery::place_of(key);
  vacate(lane, place, key);
  Tracked tracked{Block::of(key, slot, std::min(bytes, Block::kMaxBytes), ages::now)};
  if (share.site != 0) {
    tracked.block.has_site = 1;
    tracked.share =
        Block::of(key, slot, std::min<std::uint64_t>(share.bytes, Block::kMaxBytes), share.site);
    sites::add(share);
    if (slot < record::kHeap) peak_steps::add(tracked.block, share.birth);
  }
  lane.nursery->put(place, tracked);
  if (slot < record::kPinned) detail::count_work(lane, static_cast<std::int64_t>(bytes));
  count(lane, tracked.block, 1);
  return tracked.block;
}

Block remove_young(Lane& lane, std::uint64_t key) {
  for (const std::size_t place : {Nursery::place_of(key), Nursery::kDoor}) {
    if (lane.nursery->blocks[place].address == key) return release(lane, lane.nursery->take(place));
  }
  return {};
}

Block remove_old(Lane& lane, std::uint64_t key) {
  const Tracked tracked = old_blocks::erase(key);
  return tracked.block ? release(lane, tracked) : Block{};
}

Block remove_from_other_nurseries(const Lane& own, std::uint64_t key) {
  const std::span<Lane> all = lanes::in_use();
  std::atomic<std::uint8_t>& likeliest = likeliest_lane[(key >> 20) % likeliest_lane.size()];
  const std::size_t first = likeliest.load(kRelaxed);
  for (std::size_t turn = 0; turn < all.size(); ++turn) {
    const std::size_t index = (first + turn) % all.size();
    if (&all[index] == &own) continue;
    const std::scoped_lock hold(all[index].lock);
    if (const Block block = remove_young(all[index], key)) {
      if (turn > 0) likeliest.store(index, kRelaxed);
      return block;
    }
  }
  return {};
}

/// A hint, read with no lock. Autograd's thread for a GPU frees what the main one has just made,
/// and a look into the old blocks would miss the processor's cache.
bool seems_young_elsewhere(const Lane& own, std::uint64_t key) {
  constexpr std::size_t kMostLooks = 4;
  const std::span<Lane> all = lanes::in_use();
  return all.size() > 1 && all.size() <= kMostLooks &&
         std::ranges::any_of(all, [&](const Lane& lane) {
           if (&lane == &own) return false;
           const void* place = &lane.nursery->blocks[Nursery::place_of(key)];
           return __atomic_load_n(static_cast<const std::uint64_t*>(place), __ATOMIC_RELAXED)
                      << 8 ==
                  key << 8;
         });
}

Block remove_anywhere(Lane& lane, std::uint64_t key) {
  Block block = remove_young(lane, key);
  if (!block && !seems_young_elsewhere(lane, key)) block = remove_old(lane, key);
  if (block || lanes::in_use().size() == 1) return block;
  lane.lock.unlock();
  block = remove_from_other_nurseries(lane, key);
  lane.lock.lock();
  return block ? block : remove_old(lane, key);  // It may just have left its nursery.
}

Tracked without_site_if_newborn(Tracked tracked) {
  if (!tracked.share || tracked.block.birth != ages::now) return tracked;
  sites::remove(tracked.share.birth, static_cast<std::int64_t>(tracked.share.bytes));
  tracked.block.has_site = 0;
  return {tracked.block};
}

}  // namespace

void* detail::add_in_full(record::Slot slot, void* address, std::size_t bytes, bool may_have_site) {
  const sites::Share share = may_have_site ? site_sampling::share_of(slot, bytes) : sites::Share{};
  if (const InProbe in_probe; Lane* lane = lanes::join()) {
    const Block block = [&] {
      const std::scoped_lock hold(lane->lock);
      return insert_new(*lane, slot, address, bytes, share);
    }();
    if (watches::follow(block)) watches::add(block);
  }
  if (share.site != 0) sampler::take_census_if_risen(slot);
  alarm::check(slot);
  return address;
}

void* detail::evict_add_and_leave(record::Slot slot, void* address, std::size_t bytes) {
  insert_new(*lanes::own, slot, address, bytes);
  leave(*lanes::own);
  return address;
}

void* detail::settle_and_leave(record::Slot slot, void* address) {
  peaks::settle(*lanes::own, slot);
  leave(*lanes::own);
  return address;
}

void detail::remove_and_leave(std::uint64_t key) {
  remove_anywhere(*lanes::own, key);
  leave(*lanes::own);
}

void add_without_site(record::Slot slot, void* address, std::size_t bytes) {
  detail::add_in_full(slot, address, bytes, /*may_have_site=*/false);
}

Block take(const void* address) {
  const InProbe in_probe;
  return address == nullptr || in_probe.reentered() ? Block{} : take_in_probe(address);
}

Block take_in_probe(const void* address) {
  Lane* lane = lanes::join();
  if (lane == nullptr) return {};
  const std::scoped_lock hold(lane->lock);
  return remove_anywhere(*lane, key_of(address));
}

void restore(Block block) {
  if (!block) return;
  const InProbe in_probe;
  block.has_site = 0;
  {
    Lane& lane = *lanes::own;
    const std::scoped_lock hold(lane.lock);
    const std::size_t place = Nursery::place_of(block.address);
    vacate(lane, place, block.address);
    lane.nursery->put(place, {block});
    count(lane, block, 1);
  }
  if (watches::follow(block)) watches::add(block);
}

void drop_site_if_newborn(const void* address) {
  const std::uint64_t key = key_of(address);
  for (const Lane& lane : lanes::in_use()) {
    for (const std::size_t place : {Nursery::place_of(key), Nursery::kDoor}) {
      if (lane.nursery->blocks[place].address != key) continue;
      return lane.nursery->put(place, without_site_if_newborn(lane.nursery->take(place)));
    }
  }
  if (const Tracked old = old_blocks::erase(key); old.block) {
    old_blocks::insert(without_site_if_newborn(old));
  }
}

Block block_at(std::uint64_t address) {
  const lanes::Pause pause;
  for (const Lane& lane : lanes::in_use()) {
    for (const std::size_t place : {Nursery::place_of(address), Nursery::kDoor}) {
      if (const Block block = lane.nursery->blocks[place]; block.address == address) return block;
    }
  }
  return old_blocks::at(address);
}

PageVector<Block> shares_of(record::Slot slot) {
  const lanes::Pause pause;
  PageVector<Block> shares;
  old_blocks::copy_shares(slot, shares);
  for (const Lane& lane : lanes::in_use()) {
    for (std::size_t place = 0; place < Nursery::kPlaces; ++place) {
      const Block block = lane.nursery->blocks[place];
      if (block.has_site && block.slot == slot) shares.append(lane.nursery->shares[place]);
    }
  }
  return shares;
}

void forget_sites() {
  for (const Lane& lane : lanes::in_use()) {
    for (Block& block : lane.nursery->blocks) {
      if (block.has_site) block.has_site = 0;
    }
  }
  old_blocks::forget_shares();
  sites::forget_all();
  peak_steps::abandon();
}

void forget_all() {
  old_blocks::forget_all();
  peaks::forget_all();
  lanes::forget_all();
  record::Header& header = counters::header();
  header.pools = {};
  header.active_bits = 0;
  header.foreign_resident_bytes = 0;
  counters::activate(record::kCpu);
}

}  // namespace peakgate::probe::ledger
