#include "probe/sites/sites.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "probe/imports.h"
#include "probe/ledger/counters.h"
#include "probe/record_writer.h"
#include "probe/session.h"

namespace peakgate::probe::sites {
namespace {

constexpr Id kMost = 1 << 16;

// The two peaks take turns: one follows the open step, and the other is the best step's.
enum Channel : std::uint8_t { kPeakA, kPeakB, kFullest, kLastStep, kChannels };

enum class Birth : std::uint8_t { kEarly, kLater, kImport };

struct Site {
  std::int64_t live;
  std::array<std::int64_t, kChannels> saved;
  std::array<std::uint32_t, kChannels> serials;
  stacks::Id stack;
  Id next_of_stack;
  std::uint32_t born;
  std::uint32_t released;
  record::Slot slot;
  Birth birth;
  bool is_estimate;
  bool has_life;
};

struct alignas(64) Moments {
  std::int64_t open_peak = 0;
  std::int64_t best_peak = 0;
  std::int64_t fullest = 0;
  std::array<std::uint32_t, kChannels> serials{};
  Channel open = kPeakA;
};

constinit Site* table = nullptr;
constinit Id count = 0;
constinit std::array<Id, stacks::kMost> first_of_stack{};
constinit std::array<Moments, record::kCountedSlots> pools{};

Id look_up(stacks::Id stack, record::Slot slot, Birth birth) {
  Id id = shared(first_of_stack[stack]).load(std::memory_order_acquire);
  while (id != 0 && (table[id].slot != slot || table[id].birth != birth)) {
    id = table[id].next_of_stack;
  }
  return id;
}

void change(Site& site, std::int64_t bytes) {
  const std::int64_t before = shared(site.live).fetch_add(bytes, kRelaxed);
  for (int channel = 0; channel < kChannels; ++channel) {
    const std::uint32_t serial = shared(pools[site.slot].serials[channel]).load(kRelaxed);
    if (shared(site.serials[channel]).load(kRelaxed) == serial) continue;
    shared(site.saved[channel]).store(before, kRelaxed);
    shared(site.serials[channel]).store(serial, kRelaxed);
  }
}

/// The moments that matter are those of the program's own memory.
std::int64_t less_imports(record::Slot slot, std::int64_t level) {
  return slot == record::kHeap ? level - imports::heap_bytes.load(kRelaxed) : level;
}

std::int64_t held_at(const Site& site, int channel) {
  const bool has_changed = site.serials[channel] == pools[site.slot].serials[channel];
  return has_changed ? site.saved[channel] : site.live;
}

}  // namespace

Id find(stacks::Id stack, record::Slot slot) {
  if (stack == 0) return 0;
  Birth birth =
      shared(counters::header().steps).load(kRelaxed) == 0 ? Birth::kEarly : Birth::kLater;
  if (slot == record::kHeap && imports::is_importing()) birth = Birth::kImport;
  if (const Id known = look_up(stack, slot, birth); known != 0) return known;
  const Session session;
  if (!session || count + 1 == kMost) return 0;
  if (const Id known = look_up(stack, slot, birth); known != 0) return known;
  if (table == nullptr) {
    void* pages = mmap(nullptr, kMost * sizeof(Site), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return 0;
    madvise(pages, kMost * sizeof(Site), MADV_NOHUGEPAGE);
    table = static_cast<Site*>(pages);
  }
  counters::leave_out(sizeof(Site));
  table[++count] = {
      .stack = stack, .next_of_stack = first_of_stack[stack], .slot = slot, .birth = birth};
  shared(first_of_stack[stack]).store(count, std::memory_order_release);
  return count;
}

std::uint64_t digest_of(Id site) {
  return record::site_digest(stacks::digest_of(table[site].stack),
                             table[site].birth != Birth::kLater);
}

void add(const Share& share) {
  change(table[share.site], share.bytes);
  if (share.is_estimate) shared(table[share.site].is_estimate).store(true, kRelaxed);
}

void remove(Id site, std::int64_t bytes) { change(table[site], -bytes); }

void note_life(Id site, std::uint32_t born, std::uint32_t released) {
  Site& own = table[site];
  const std::uint32_t longest =
      shared(own.released).load(kRelaxed) - shared(own.born).load(kRelaxed);
  if (shared(own.has_life).load(kRelaxed) && released - born <= longest) return;
  shared(own.born).store(born, kRelaxed);
  shared(own.released).store(released, kRelaxed);
  shared(own.has_life).store(true, kRelaxed);
}

void note_level(record::Slot slot, std::int64_t level) {
  Moments& pool = pools[slot];
  level = less_imports(slot, level);
  if (level <= shared(pool.open_peak).load(kRelaxed)) return;
  if (slot == record::kHeap && imports::is_importing()) return;
  shared(pool.open_peak).store(level, kRelaxed);
  const auto serial = shared(pool.serials[pool.open]);
  serial.store(serial.load(kRelaxed) + 1, kRelaxed);
}

void end_step() {
  for (const record::Slot slot : counters::header().active().counted()) {
    Moments& pool = pools[slot];
    const std::int64_t level = less_imports(slot, counters::header().pools[slot].live.bytes);
    if (pool.open_peak > pool.best_peak) {
      pool.best_peak = pool.open_peak;
      pool.open = pool.open == kPeakA ? kPeakB : kPeakA;
    }
    pool.open_peak = level;
    ++pool.serials[pool.open];
    // Or start-up's garbage would make the first step fuller than any pile.
    const std::int64_t uncollected =
        level + (slot == record::kHeap ? counters::header().garbage.of_start_up : 0);
    if (uncollected >= pool.fullest) {
      pool.fullest = uncollected;
      ++pool.serials[kFullest];
    }
    ++pool.serials[kLastStep];
  }
}

void begin_stretch() {
  for (Moments& pool : pools) {
    pool.best_peak = pool.fullest = 0;
    for (std::uint32_t& serial : pool.serials) ++serial;
  }
}

void log_census(const record::CensusEntry& census) {
  for (Id id = 1; id <= count; ++id) {
    const Site& site = table[id];
    const Channel open = pools[site.slot].open;
    const record::SiteEntry entry{.slot = site.slot,
                                  .is_early = site.birth != Birth::kLater,
                                  .is_import = site.birth == Birth::kImport,
                                  .is_estimate = site.is_estimate,
                                  .has_life = site.has_life,
                                  .stack = site.stack,
                                  .born = site.born,
                                  .released = site.released,
                                  .step_peak = held_at(site, open == kPeakA ? kPeakB : kPeakA),
                                  .fullest_step = held_at(site, kFullest),
                                  .last_step = held_at(site, kLastStep),
                                  .later_peak = held_at(site, open),
                                  .now = site.live};
    if ((entry.step_peak | entry.fullest_step | entry.last_step | entry.later_peak | entry.now) !=
        0) {
      record_writer::append(entry);
    }
  }
  record_writer::append(census);
}

std::int64_t peak_of(record::Slot slot) {
  return std::max(shared(pools[slot].open_peak).load(kRelaxed),
                  shared(pools[slot].best_peak).load(kRelaxed));
}

void forget_all() {
  if (table != nullptr) munmap(table, kMost * sizeof(Site));
  counters::leave_out(-static_cast<std::int64_t>(count * sizeof(Site)));
  std::fill_n(first_of_stack.begin(), stacks::count() + 1, 0);
  table = nullptr;
  count = 0;
  pools = {};
  stacks::forget_all();
}

}  // namespace peakgate::probe::sites
