#include "probe/ledger.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "probe/sync.h"

namespace peakgate::probe::ledger {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr int kShardBits = 6;

struct alignas(64) Shard {
  SpinLock lock;
  BlockTable table;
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

/// `sign` is 1 for a block that becomes live and -1 for one that dies.
void count(Block block, int sign) {
  record::Header& counters = header();
  record::Pool& pool = counters.pools[block.slot];
  const std::int64_t bytes = sign * static_cast<std::int64_t>(block.bytes);
  const std::int64_t level = change(pool.live, bytes, sign);
  if (sign > 0) {
    raise_peak(pool, level);
    shared(pool.active).store(true, kRelaxed);
  }
  const std::uint32_t age = (now - block.birth) & Block::kBirthMask;
  if (age == 0) return;
  change(pool.before_step, bytes, sign);
  for (std::uint32_t back = 0; back < record::kCohorts; ++back) {
    const std::uint32_t cohort = (counters.stretch - back) % record::kCohorts;
    if (back == 1) change(pool.older, bytes, sign);
    if (age > now - stretch_began[cohort]) continue;
    if (back > 0) change(pool.cohorts[cohort], bytes, sign);
    return;
  }
}

/// Needs the shard's lock.
void insert(Shard& shard, Block block) {
  const std::size_t table_bytes = shard.table.mapped_bytes();
  if (!shard.table.reserve_one()) return fail(ENOMEM);
  if (const std::size_t grown = shard.table.mapped_bytes() - table_bytes; grown != 0) {
    shared(header().foreign_resident_bytes).fetch_add(static_cast<std::int64_t>(grown), kRelaxed);
  }
  // An address can only come twice if its release went past the hooks.
  if (const Block stale = shard.table.insert(block)) count(stale, -1);
  count(block, 1);
}

}  // namespace

record::Header& header() { return *current_header.load(std::memory_order_acquire); }

void add(record::Slot slot, const void* address, std::size_t bytes) {
  const InProbe in_probe;
  if (address == nullptr || in_probe.reentered()) return;
  const std::uint64_t key = key_of(address);
  Shard& shard = shard_of(key);
  const std::scoped_lock hold(shard.lock);
  insert(shard, {.address = key,
                 .slot = slot,
                 .bytes = std::min<std::uint64_t>(bytes, Block::kMaxBytes),
                 .birth = now & Block::kBirthMask});
  if (slot != record::kHeap) change(header().tensor_work, static_cast<std::int64_t>(bytes), 1);
}

Block remove(const void* address) {
  const InProbe in_probe;
  if (address == nullptr || in_probe.reentered()) return {};
  const std::uint64_t key = key_of(address);
  Shard& shard = shard_of(key);
  const std::scoped_lock hold(shard.lock);
  const Block block = shard.table.erase(key);
  if (block) count(block, -1);
  return block;
}

void restore(Block block) {
  if (!block) return;
  const InProbe in_probe;
  Shard& shard = shard_of(block.address);
  const std::scoped_lock hold(shard.lock);
  insert(shard, block);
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
