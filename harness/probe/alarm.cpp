#include "probe/alarm.h"

#include <algorithm>

#include "probe/ledger/lanes.h"
#include "probe/python/free_tuples.h"

namespace peakgate::probe::alarm {
namespace {

constinit std::atomic<std::int64_t> samples_taken = 0;
constinit record::Slot watched = 0;
constinit std::int64_t due_samples = 0;
constinit std::int64_t due_level = 0;

/// As the record has it, which is where the due level comes from.
std::int64_t level() {
  const std::int64_t left_out = watched == record::kHeap ? free_tuples::held().bytes : 0;
  return std::max<std::int64_t>(0, lanes::level(watched) - left_out);
}

void ring_if_due() {
  if (samples_taken < due_samples || (samples_taken == due_samples && level() < due_level)) return;
  if (auto* const ring = bell.exchange(nullptr)) ring();
}

}  // namespace

void set(record::Slot slot, std::int64_t samples, std::int64_t level, void (*ring)()) {
  watched = slot;
  due_samples = samples;
  due_level = level;
  bell = ring;
  ring_if_due();
}

void note_sample() {
  ++samples_taken;
  if (bell.load() != nullptr) ring_if_due();
}

void check(record::Slot slot) {
  if (bell.load(std::memory_order_acquire) != nullptr && slot == watched) ring_if_due();
}

void reset() {
  bell = nullptr;
  samples_taken = 0;
}

}  // namespace peakgate::probe::alarm
