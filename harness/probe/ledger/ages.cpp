#include "probe/ledger/ages.h"

#include <array>

#include "probe/ledger/counters.h"

namespace peakgate::probe::ages {
namespace {

constinit std::array<std::uint32_t, record::kCohorts> stretch_began{};
constinit std::uint32_t ticks = 0;  // As `now`, with the bits that a block has no room for.
constinit std::atomic<std::uint32_t> first_step_ended = 0;  // In ticks.

std::uint32_t age_of(Block block) { return (now - block.birth) & Block::kBirthMask; }

void add_shared(record::Amount& amount, record::Amount change) {
  shared(amount.bytes).fetch_add(change.bytes, kRelaxed);
  shared(amount.blocks).fetch_add(change.blocks, kRelaxed);
}

}  // namespace

void end_first_step() { first_step_ended = ticks; }

std::uint32_t stretches_since(Block block) {
  const std::uint32_t age = age_of(block);
  const std::uint32_t stretch = counters::header().stretch;
  std::uint32_t back = 0;
  while (back < record::kCohorts &&
         age > ticks - stretch_began[(stretch - back) % record::kCohorts]) {
    ++back;
  }
  return back;
}

void count_older(Lane& lane, Block block, record::Amount change) {
  lane.before_step[block.slot] += change;
  if (block.slot == record::kHeap) {
    const bool is_of_steps = age_of(block) <= ticks - first_step_ended.load(kRelaxed);
    (is_of_steps ? freed.of_steps : freed.of_start_up) -= change.bytes;
  }
  const std::uint32_t back = stretches_since(block);
  if (back == 0) return;
  record::Header& header = counters::header();
  record::Pool& pool = header.pools[block.slot];
  add_shared(pool.older, change);
  if (back < record::kCohorts) {
    add_shared(pool.cohorts[(header.stretch - back) % record::kCohorts], change);
  }
}

record::Amount before_step(record::Slot slot) {
  record::Amount sum;
  for (const Lane& lane : lanes::in_use()) sum += lane.before_step[slot];
  return sum;
}

void begin_step() {
  for (const record::Slot slot : counters::header().active().counted()) {
    for (Lane& lane : lanes::in_use()) lane.before_step[slot] = lane.counts->live[slot];
  }
  now = ++ticks & Block::kBirthMask;
}

void begin_stretch_with_step() {
  record::Header& header = counters::header();
  for (const record::Slot slot : header.active().counted()) {
    record::Pool& pool = header.pools[slot];
    pool.cohorts[header.stretch % record::kCohorts] = before_step(slot) - pool.older;
    pool.older = before_step(slot);
  }
  stretch_began[++header.stretch % record::kCohorts] = ticks;
}

}  // namespace peakgate::probe::ages
