#include "probe/ledger/peaks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "probe/ledger/counters.h"
#include "probe/sites/sites.h"

namespace peakgate::probe::peaks {
namespace {

using LaneSet = std::uint32_t;
static_assert(record::kLanes <= 32);

struct Habit {
  std::int64_t last_bytes = 0;
  std::int64_t taken = 0;  // From other lanes, since it last gave any.
  int still_for = 0;
};

/// Guarded by the locks of all the lanes that are awake. To change those needs lanes::several().
struct alignas(64) Ceiling {
  LaneSet awake = 0;
  std::int64_t height = 0;
  std::int64_t asleep = 0;  // What the other lanes hold.
  std::array<Habit, record::kLanes> habits{};
};

constinit std::array<Ceiling, record::kCountedSlots> ceilings{};

template <typename Visit>
void for_each_of(LaneSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

void raise(record::Slot slot, std::int64_t level) {
  ceilings[slot].height = level;
  std::int64_t& peak = counters::header().pools[slot].peak;
  peak = std::max(peak, level);
  sites::note_level(slot, level);
}

/// A lane's being still only once would say nothing: another's calls may just have come faster.
bool is_sleepy(Habit& habit, std::int64_t bytes) {
  constexpr int kStillBeforeSleep = 8;
  habit.still_for = std::exchange(habit.last_bytes, bytes) == bytes ? habit.still_for + 1 : 0;
  return habit.still_for >= kStillBeforeSleep;
}

/// Returns the level. A sleeping lane's change that is in it has yet to return, and will settle.
std::int64_t take_stock(record::Slot slot, LaneSet awake) {
  const std::span<Lane> all = lanes::in_use();
  Ceiling& ceiling = ceilings[slot];
  std::int64_t level = ceiling.asleep = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::int64_t bytes = all[i].bytes(slot);
    level += bytes;
    if (((awake >> i) & 1) == 0) ceiling.asleep += bytes;
  }
  shared(ceiling.awake).store(awake, kRelaxed);
  return level;
}

/// `own` takes what it lacks, and as much again as it has taken lately, so that a long rise settles
/// only a few times and a steady rhythm not at all.
void share_out(record::Slot slot, int own, LaneSet others) {
  const std::span<Lane> all = lanes::in_use();
  Ceiling& ceiling = ceilings[slot];
  for_each_of(others, [&](int i) {
    std::int64_t& limit = all[i].limits[slot];
    limit = std::max(limit, all[i].bytes(slot));
    if (!is_sleepy(ceiling.habits[i], all[i].bytes(slot))) return;
    limit = kAsleep;
    others ^= 1U << i;
  });
  const std::int64_t level = take_stock(slot, others | (1U << own));
  if (level > ceiling.height) raise(slot, level);

  std::int64_t& limit = all[own].limits[slot] = ceiling.height - ceiling.asleep;
  for_each_of(others, [&](int i) { limit -= all[i].limits[slot]; });
  Habit& habit = ceiling.habits[own];
  const std::int64_t wanted = all[own].bytes(slot) + habit.taken;
  habit.still_for = 0;
  for_each_of(others, [&](int i) {
    const std::int64_t taken = std::min(wanted - limit, all[i].limits[slot] - all[i].bytes(slot));
    if (taken <= 0) return;
    all[i].limits[slot] -= taken;
    ceiling.habits[i].taken = 0;
    limit += taken;
    habit.taken = std::min(habit.taken + taken, ceiling.height);
  });
}

}  // namespace

void settle(Lane& lane, record::Slot slot) {
  const std::span<Lane> all = lanes::in_use();
  const auto own = static_cast<int>(&lane - all.data());
  Ceiling& ceiling = ceilings[slot];
  if (shared(ceiling.awake).load(kRelaxed) == 1U << own) {
    lane.limits[slot] = lane.bytes(slot);
    return raise(slot, ceiling.asleep + lane.limits[slot]);
  }
  lane.lock.unlock();
  const std::scoped_lock hold(lanes::several());
  lane.lock.lock();
  if (!is_past_limit(lane, slot)) return;
  counters::activate(slot);
  const LaneSet others = ceiling.awake & ~(1U << own);
  Lane* const first = all.data();  // More may have come into use.
  for_each_of(others, [=](int i) { first[i].lock.lock(); });
  share_out(slot, own, others);
  for_each_of(others, [=](int i) { first[i].lock.unlock(); });
}

void restart(record::Slot slot) {
  const std::span<Lane> all = lanes::in_use();
  const Ceiling& ceiling = ceilings[slot];
  const std::int64_t level = take_stock(slot, ceiling.awake);
  raise(slot, level);  // A call that has yet to settle may have made this a peak.
  for_each_of(ceiling.awake, [&](int i) { all[i].limits[slot] = all[i].bytes(slot); });
}

bool is_shared(record::Slot slot) { return std::popcount(ceilings[slot].awake) > 1; }

void forget_all() {
  for (const record::Slot slot : counters::header().active().counted()) ceilings[slot] = {};
}

}  // namespace peakgate::probe::peaks
