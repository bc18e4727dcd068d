#include "probe/ledger/lanes.h"

#include <mutex>

#include "probe/ledger/counters.h"
#include "probe/ledger/peaks.h"
#include "probe/own_pages.h"

namespace peakgate::probe::lanes {
namespace {

constinit std::array<Lane, record::kLanes> all;
alignas(64) constinit SpinLock several_lock;
constinit std::uint64_t threads_seen = 0;

}  // namespace

Lane* join() {
  if (own != nullptr) return own;
  const std::scoped_lock hold(several_lock);
  record::Header& header = counters::header();
  if (const std::uint32_t index = header.lanes_in_use; index < all.size()) {
    if (auto* nursery = map_own_pages<Nursery>()) {
      counters::leave_out(sizeof(Nursery));
      own = &all[index];
      own->nursery = nursery;
      own->counts = &header.lanes[index];
      own->limits.fill(peaks::kAsleep);
      shared(header.lanes_in_use).store(index + 1, std::memory_order_release);
      return own;
    }
  }
  if (header.lanes_in_use == 0) {
    counters::fail(ENOMEM);
    return nullptr;
  }
  return own = &all[++threads_seen % header.lanes_in_use];
}

std::span<Lane> in_use() {
  return {all.data(), shared(counters::header().lanes_in_use).load(std::memory_order_acquire)};
}

SpinLock& several() { return several_lock; }

void All::lock() {
  several_lock.lock();
  for (Lane& lane : in_use()) lane.lock.lock();
}

void All::unlock() {
  for (Lane& lane : in_use()) lane.lock.unlock();
  several_lock.unlock();
}

Pause::Pause() {
  All::lock();
  record::add_up(counters::header());
}

std::int64_t level(record::Slot slot) {
  std::int64_t bytes = 0;
  for (const Lane& lane : in_use()) bytes += lane.bytes(slot);
  return bytes;
}

record::Amount tensor_work() {
  record::Amount sum;
  for (const Lane& lane : in_use()) {
    record::Amount& work = lane.counts->tensor_work;
    sum += {shared(work.bytes).load(kRelaxed), shared(work.blocks).load(kRelaxed)};
  }
  return sum;
}

void count_in(record::Header& header) {
  counters::current.store(&header, std::memory_order_release);
  for (std::uint32_t i = 0; i < header.lanes_in_use; ++i) all[i].counts = &header.lanes[i];
}

void forget_all() {
  for (Lane& lane : in_use()) {
    munmap(lane.nursery, sizeof(Nursery));
    lane.before_step = {};
    lane.counts->live = {};
    lane.counts->tensor_work = {};
    lane.lock.unlock();
  }
  counters::header().lanes_in_use = 0;
  own = nullptr;
}

}  // namespace peakgate::probe::lanes
