#include "probe/ledger.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "probe/alarm.h"
#include "probe/site_sampling.h"
#include "probe/sync.h"
#include "probe/watches.h"

namespace peakgate::probe::ledger {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr int kShardBits = 6;

struct alignas(64) Shard {
  SpinLock lock;
  BlockTable table;
  BlockTable
      shares;  // Of the blocks that have a site: what each stands for, and as `birth` its site.
};

constinit std::array<Shard, 1U << kShardBits> shards;
constinit record::Header static_header;
constinit std::atomic<record::Header*> current_header = &static_header;
constinit std::uint32_t now = 0;  // The clock of births.
constinit std::array<std::uint32_t, record::kCohorts> stretch_began{};

/// The low 56 bits: the top byte of a pointer may be a tag.
std::uint64_t key_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) << 8 >> 8;
}

Shard& shard_of(std::uint64_t key) { return shards[hash_address(key) >> (64 - kShardBits)]; }

void raise_peak(record::Pool& pool, std::int64_t level) {
  std::int64_t peak = shared(pool.peak).load(kRelaxed);
  while (level > peak && !shared(pool.peak).compare_exchange_weak(peak, level, kRelaxed)) {
  }
}

/// Returns the new level in bytes.
std::int64_t change(record::Amount& amount, std::int64_t bytes, std::int64_t blocks) {
  shared(amount.blocks).fetch_add(blocks, kRelaxed);
  return shared(amount.bytes).fetch_add(bytes, kRelaxed) + bytes;
}

/// How many stretches ago the block was born; kCohorts if longer ago than they go back.
std::uint32_t stretches_since(Block block) {
  const std::uint32_t age = (now - block.birth) & Block::kBirthMask;
  std::uint32_t back = 0;
  while (back < record::kCohorts &&
         age > now - stretch_began[(header().stretch - back) % record::kCohorts]) {
    ++back;
  }
  return back;
}

bool is_of_this_step(Block block) { return block.birth == (now & Block::kBirthMask); }

/// `sign` is 1 for a block that becomes live and -1 for one that dies.
void count(Block block, int sign) {
  record::Header& counters = header();
  record::Pool& pool = counters.pools[block.slot];
  const std::int64_t bytes = sign * static_cast<std::int64_t>(block.bytes);
  const std::int64_t level = change(pool.live, bytes, sign);
  if (sign > 0) {
    raise_peak(pool, level);
    sites::note_level(block.slot, level);
    shared(pool.active).store(true, kRelaxed);
  }
  if (is_of_this_step(block)) return;
  change(pool.before_step, bytes, sign);
  const std::uint32_t back = stretches_since(block);
  if (back == 0) return;
  change(pool.older, bytes, sign);
  if (back < record::kCohorts) {
    change(pool.cohorts[(counters.stretch - back) % record::kCohorts], bytes, sign);
  }
}

// These need the shard's lock.

bool reserve_one(BlockTable& table) {
  const std::size_t before = table.mapped_bytes();
  if (!table.reserve_one()) return false;
  if (table.mapped_bytes() != before)
    leave_out(static_cast<std::int64_t>(table.mapped_bytes() - before));
  return true;
}

void release(Shard& shard, Block block) {
  if (const Block share = block.has_site ? shard.shares.erase(block.address) : Block{}) {
    sites::remove(share.birth, static_cast<std::int64_t>(share.bytes));
    const std::uint32_t stretch = header().stretch;
    if (!is_of_this_step(block) && stretches_since(block) < record::kCohorts) {
      sites::note_life(share.birth, stretch - stretches_since(block), stretch);
    }
  }
  count(block, -1);
  if (watches::follow(block)) watches::remove(block);
}

void insert(Shard& shard, Block block, const sites::Share& share = {}) {
  if (!reserve_one(shard.table)) return fail(ENOMEM);
  block.has_site = share.site != 0 && reserve_one(shard.shares);
  // An address can only come twice if its release went past the hooks.
  if (const Block stale = shard.table.insert(block)) release(shard, stale);
  if (block.has_site) {
    shard.shares.insert({.address = block.address,
                         .slot = block.slot,
                         .bytes = std::min<std::uint64_t>(share.bytes, Block::kMaxBytes),
                         .birth = share.site});
    sites::add(share);
  }
  count(block, 1);
}

}  // namespace

record::Header& header() { return *current_header.load(std::memory_order_acquire); }

void add(record::Slot slot, const void* address, std::size_t bytes) {
  if (address == nullptr || thread_is_in_probe) return;
  const sites::Share share = site_sampling::share_of(slot, bytes);
  {
    const InProbe in_probe;
    const std::uint64_t key = key_of(address);
    Block block{
        .address = key, .slot = slot, .bytes = std::min<std::uint64_t>(bytes, Block::kMaxBytes)};
    Shard& shard = shard_of(key);
    shard.lock.lock();
    block.birth = now & Block::kBirthMask;
    insert(shard, block, share);
    shard.lock.unlock();
    if (watches::follow(block)) watches::add(block);
  }
  if (slot != record::kHeap) change(header().tensor_work, static_cast<std::int64_t>(bytes), 1);
  alarm::check(slot);
}

Block remove(const void* address) {
  const InProbe in_probe;
  if (address == nullptr || in_probe.reentered()) return {};
  const std::uint64_t key = key_of(address);
  Shard& shard = shard_of(key);
  const std::scoped_lock hold(shard.lock);
  const Block block = shard.table.erase(key);
  if (block) release(shard, block);
  return block;
}

void restore(Block block) {
  if (!block) return;
  const InProbe in_probe;
  Shard& shard = shard_of(block.address);
  shard.lock.lock();
  insert(shard, block);
  shard.lock.unlock();
  if (watches::follow(block)) watches::add(block);
}

void set_level(record::Slot slot, std::int64_t bytes, std::int64_t peak) {
  record::Pool& pool = header().pools[slot];
  shared(pool.live.bytes).store(bytes, kRelaxed);
  raise_peak(pool, std::max(bytes, peak));
  shared(pool.active).store(true, kRelaxed);
}

record::ReadingEntry take_reading(record::Slot slot) {
  record::Pool& pool = header().pools[slot];
  // In this order, a block that another thread adds meanwhile is in one peak or the next.
  const std::int64_t peak = shared(pool.peak).exchange(0);
  const std::int64_t level = shared(pool.live.bytes).load();
  raise_peak(pool, level);
  return {.slot = slot,
          .peak = std::max(peak, level),
          .end = level,
          .blocks = shared(pool.live.blocks).load(kRelaxed),
          .fresh = level - shared(pool.older.bytes).load(kRelaxed),
          .newborn = level - shared(pool.before_step.bytes).load(kRelaxed)};
}

void leave_out(std::int64_t bytes) {
  shared(header().foreign_resident_bytes).fetch_add(bytes, kRelaxed);
}

bool for_each_share(record::Slot slot, bool (*visit)(void* context, Block share), void* context) {
  for (Shard& shard : shards) {
    // A copy, since the visitor may wait for the GIL, whose holder may be waiting for this lock.
    BlockTable copy;
    {
      const std::scoped_lock hold(shard.lock);
      for (const Block share : shard.shares.places()) {
        if (share && share.slot == slot && copy.reserve_one()) copy.insert(share);
      }
    }
    const bool is_done = std::ranges::all_of(
        copy.places(), [&](Block share) { return !share || visit(context, share); });
    copy.clear();
    if (!is_done) return false;
  }
  return true;
}

void fail(int error) {
  std::int32_t none = 0;
  shared(header().failure).compare_exchange_strong(none, error);
}

void AllShards::lock() {
  for (Shard& shard : shards) shard.lock.lock();
}

void AllShards::unlock() {
  for (Shard& shard : shards) shard.lock.unlock();
}

void begin_step() {
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    record::Pool& pool = header().pools[slot];
    pool.before_step = pool.live;
  }
  ++now;
  sites::end_step();
}

void begin_stretch_with_step() {
  record::Header& counters = header();
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    record::Pool& pool = counters.pools[slot];
    pool.cohorts[counters.stretch % record::kCohorts] = {
        .bytes = pool.before_step.bytes - pool.older.bytes,
        .blocks = pool.before_step.blocks - pool.older.blocks};
    pool.older = pool.before_step;
  }
  stretch_began[++counters.stretch % record::kCohorts] = now;
}

void forget_sites() {
  for (Shard& shard : shards) {
    leave_out(-static_cast<std::int64_t>(shard.shares.mapped_bytes()));
    shard.shares.clear();
  }
  sites::forget_all();
}

void forget_all() {
  for (Shard& shard : shards) shard.table.clear();
  record::Header& counters = header();
  counters.pools = {};
  counters.pools[record::kCpu].active = true;
  counters.foreign_resident_bytes = 0;
}

void move_to(record::Header& target) {
  target = header();
  current_header.store(&target, std::memory_order_release);
}

void prepare_fork() {
  if (&header() != &static_header) static_header = header();
}

void finish_fork_in_child() {
  record::Header* parents = current_header.exchange(&static_header);
  if (parents != &static_header) munmap(parents, sizeof(record::Header));
}

}  // namespace peakgate::probe::ledger
