#include "probe/imports.h"

#include <algorithm>
#include <array>

#include "probe/ledger/counters.h"
#include "probe/ledger/lanes.h"
#include "probe/python/free_tuples.h"
#include "probe/record_writer.h"
#include "probe/resident.h"
#include "probe/sampler.h"

namespace peakgate::probe::imports {
namespace {

/// Another thread may be loading data meanwhile, and that is no part of the import.
struct Holdings {
  record::Amount own_heap;
  std::int64_t of_others = 0;
  std::int64_t rss = 0;
  std::int64_t private_pages = 0;
};

constinit Holdings at_last_look;

/// Needs a Pause.
Holdings holdings() {
  const auto& pools = counters::header().pools;
  const Lane& lane = *static_cast<const Lane*>(importer.load());
  Holdings now{.own_heap = lane.counts->live[record::kHeap] - free_tuples::held(),
               .rss = pools[record::kRss].live.bytes,
               .private_pages = pools[record::kPrivate].live.bytes};
  for (const record::Slot slot : {record::kCpu, record::kHeap}) {
    now.of_others += pools[slot].live.bytes - lane.bytes(slot);
  }
  return now;
}

record::SlotSet host_slots() {
  constexpr auto kHost =
      (1ULL << record::kHeap) | (1ULL << record::kRss) | (1ULL << record::kPrivate);
  return counters::header().active().without(~kHost);
}

}  // namespace

bool is_importing() { return lanes::own != nullptr && importer.load(kRelaxed) == lanes::own; }

bool open() {
  if (importer != nullptr || lanes::join() == nullptr) return false;
  resident::read();
  const lanes::Pause pause;
  for (const record::Slot slot : host_slots()) record_writer::append(sampler::take_reading(slot));
  importer = lanes::own;
  at_last_look = holdings();
  return true;
}

void settle() {
  if (importer == nullptr) return;
  resident::read();
  const lanes::Pause pause;
  const Holdings now = holdings();
  const record::Amount heap = now.own_heap - at_last_look.own_heap;
  const auto pages = [&](std::int64_t Holdings::* pool) {
    const std::int64_t gain = now.*pool - at_last_look.*pool;
    const std::int64_t of_others = now.of_others - at_last_look.of_others;
    return record::Amount{.bytes = std::max<std::int64_t>(0, gain - of_others)};
  };
  for (const record::Slot slot : host_slots()) {
    record::Amount added = heap;
    if (slot != record::kHeap)
      added = pages(slot == record::kRss ? &Holdings::rss : &Holdings::private_pages);
    record_writer::append(record::ImportEntry{.slot = slot,
                                              .peak = sampler::take_reading(slot).peak,
                                              .bytes = added.bytes,
                                              .blocks = added.blocks});
  }
  heap_bytes += heap.bytes;
  at_last_look = now;
}

void close() {
  if (!is_importing()) return;
  settle();
  abandon();
}

}  // namespace peakgate::probe::imports
