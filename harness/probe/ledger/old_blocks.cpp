#include "probe/ledger/old_blocks.h"

#include <array>
#include <mutex>

#include "probe/ledger/counters.h"

namespace peakgate::probe::old_blocks {
namespace {

struct alignas(64) Shard {
  SpinLock lock;
  BlockTable blocks;
  BlockTable shares;
};

constinit std::array<Shard, 512> shards;
constinit std::atomic<std::int64_t> mapped_bytes = 0;

/// Neighbours are born and die together, so sharing a table keeps it in the processor's cache.
Shard& shard_of(std::uint64_t address) {
  constexpr int kRegionBits = 18;
  const std::uint64_t region = address >> kRegionBits;
  return shards[(region + (hash_address(region >> 6) >> 32)) % shards.size()];
}

template <typename Change>
void resizing(BlockTable& table, Change change) {
  const std::size_t before = table.mapped_bytes();
  change();
  if (table.mapped_bytes() == before) return;
  const auto more = static_cast<std::int64_t>(table.mapped_bytes() - before);
  mapped_bytes += more;
  counters::leave_out(more);
}

Block insert_in(BlockTable& table, Block block) {
  bool has_room = false;
  resizing(table, [&] { has_room = table.reserve_one(); });
  if (has_room) return table.insert(block);
  counters::fail(ENOMEM);
  return {};
}

Tracked with_share(Shard& shard, Block block) {
  return {block, block.has_site ? shard.shares.erase(block.address) : Block{}};
}

}  // namespace

void prefetch(std::uint64_t address) { shard_of(address).blocks.prefetch(address); }

Tracked insert(const Tracked& tracked) {
  Shard& shard = shard_of(tracked.block.address);
  const std::scoped_lock hold(shard.lock);
  const Tracked replaced = with_share(shard, insert_in(shard.blocks, tracked.block));
  if (tracked.share) insert_in(shard.shares, tracked.share);
  return replaced;
}

Tracked erase(std::uint64_t address) {
  Shard& shard = shard_of(address);
  const std::scoped_lock hold(shard.lock);
  return with_share(shard, shard.blocks.erase(address));
}

Block at(std::uint64_t address) { return shard_of(address).blocks.at(address); }

void copy_shares(record::Slot slot, PageVector<Block>& shares) {
  for (const Shard& shard : shards) {
    for (const Block share : shard.shares.places()) {
      if (share && share.slot == slot) shares.append(share);
    }
  }
}

bool are_oversized(std::int64_t live_blocks) {
  constexpr std::int64_t kSpareBytes = 8 << 20;
  constexpr std::int64_t kMostBytesABlock = 64;
  return mapped_bytes > kSpareBytes + (kMostBytesABlock * live_blocks);
}

void shrink() {
  for (Shard& shard : shards) {
    for (BlockTable* table : {&shard.blocks, &shard.shares}) {
      resizing(*table, [=] { table->shrink(); });
    }
  }
}

void forget_shares() {
  for (Shard& shard : shards) resizing(shard.shares, [&] { shard.shares.clear(); });
}

void forget_all() {
  for (Shard& shard : shards) resizing(shard.blocks, [&] { shard.blocks.clear(); });
}

}  // namespace peakgate::probe::old_blocks
