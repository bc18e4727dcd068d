#include "probe/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "probe/alarm.h"
#include "probe/descriptors.h"
#include "probe/imports.h"
#include "probe/ledger/ages.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/old_blocks.h"
#include "probe/ledger/peaks.h"
#include "probe/peak/peak_steps.h"
#include "probe/peak/stages.h"
#include "probe/python/free_tuples.h"
#include "probe/python/method_cache.h"
#include "probe/record_writer.h"
#include "probe/resident.h"
#include "probe/session.h"
#include "probe/sites/sites.h"
#include "probe/sync.h"

namespace peakgate::probe::sampler {
namespace {

constexpr std::int64_t kEarlySteps = 512;

constinit std::array<std::int64_t, record::kSlotCount> peaks_in_epoch{};
constinit std::array<record::Pool, record::kCountedSlots> pools_at_last_step{};
constinit std::array<std::int64_t, record::kCountedSlots> highest_in_census{};
constinit std::array<std::int64_t, record::kCountedSlots> highest_provisional{};
constinit std::uint32_t stretches_ended = 0;
constinit std::int64_t last_free_tuple_bytes = 0;
constinit std::int64_t last_resident_reading_ns = 0;

record::SlotSet counted_slots() { return counters::header().active().counted(); }

/// Asking the kernel takes up to 150 microseconds, too much for every one of short steps. No peak
/// is lost by skipping: the high-water mark waits for the next reading.
bool resident_reading_is_due(bool at_step_end, std::int64_t now) {
  constexpr std::int64_t kShortestLatePauseNs = 10'000'000;
  constexpr std::int64_t kLongestPauseNs = 250'000'000;
  const std::int64_t steps = counters::header().steps;
  const std::int64_t pause = now - last_resident_reading_ns;
  const bool is_due =
      !at_step_end || steps == 1 || pause >= kLongestPauseNs ||
      ((steps <= kEarlySteps || pause >= kShortestLatePauseNs) && resident::may_have_risen());
  if (is_due) last_resident_reading_ns = now;
  return is_due;
}

void leave_out_free_tuples(record::ReadingEntry& reading) {
  const record::Amount held = free_tuples::held();
  // The lists may have been emptied since the peak.
  const std::int64_t most = std::max(held.bytes, std::exchange(last_free_tuple_bytes, held.bytes));
  reading.end = std::max<std::int64_t>(0, reading.end - held.bytes);
  reading.peak = std::max<std::int64_t>(reading.end, reading.peak - most);
  reading.blocks = std::max<std::int64_t>(0, reading.blocks - held.blocks);
}

record::ReadingEntry reading_of(record::Slot slot) {
  record::Pool& pool = counters::header().pools[slot];
  const std::int64_t level = shared(pool.live.bytes).load();
  record::ReadingEntry reading{.slot = slot,
                               .peak = std::max(shared(pool.peak).load(), level),
                               .end = level,
                               .blocks = pool.live.blocks,
                               .fresh = level - pool.older.bytes,
                               .newborn = level};
  if (slot == record::kHeap) reading.collected = counters::header().garbage.of_start_up;
  if (slot == record::kDescriptors) reading.blocks = level;
  if (record::counts_blocks(slot)) reading.newborn -= ages::before_step(slot).bytes;
  return reading;
}

/// Starts the pool's next peak from its level, unless a device has raised it since `logged`.
void restart_peak(record::Slot slot, std::int64_t logged) {
  record::Pool& pool = counters::header().pools[slot];
  if (record::counts_blocks(slot)) {
    pool.peak = 0;
    return peaks::restart(slot);
  }
  shared(pool.peak).compare_exchange_strong(logged, 0);
  counters::raise_peak(slot, shared(pool.live.bytes).load());
}

/// Just after the high-water mark was read, so that what is given back is in no peak.
void shrink_tables() {
  std::int64_t blocks = 0;
  for (const record::Slot slot : counted_slots())
    blocks += counters::header().pools[slot].live.blocks;
  if (!old_blocks::are_oversized(blocks)) return;
  old_blocks::shrink();
  resident::restart_high_water_mark();
}

// These need a Pause.

void log_sample(record::SampleEntry entry, bool with_resident) {
  const record::Header& header = counters::header();
  constexpr std::uint64_t kResident = (1ULL << record::kRss) | (1ULL << record::kPrivate);
  const record::SlotSet slots = header.active().without(with_resident ? 0 : kResident);
  std::array<std::int64_t, record::kSlotCount> logged;
  for (const record::Slot slot : slots) {
    record::ReadingEntry reading = reading_of(slot);
    logged[slot] = reading.peak;
    if (slot == record::kHeap) leave_out_free_tuples(reading);
    peaks_in_epoch[slot] = std::max(peaks_in_epoch[slot], +reading.peak);
    record_writer::append(reading);
  }
  entry.tensor_work = header.tensor_work.bytes;
  record_writer::append(entry);
  // First, so that a kill finds each peak in the log or still in the header.
  record_writer::publish();
  for (const record::Slot slot : slots) restart_peak(slot, logged[slot]);
  if (with_resident) shrink_tables();
}

void begin_step() {
  for (const record::Slot slot : counted_slots()) {
    pools_at_last_step[slot] = counters::header().pools[slot];
  }
  ages::begin_step();
  sites::end_step();
  peak_steps::end_window();
  // Sites learn of a step's own peak as the height rises.
  for (const record::Slot slot : counted_slots()) {
    if (!peaks::is_shared(slot)) peaks::restart(slot);
  }
}

void begin_stretch_with_step() {
  for (const record::Slot slot : counted_slots()) {
    for (std::uint8_t age = 1; age < record::kCohorts; ++age) {
      const auto [bytes, blocks] =
          record::held(pools_at_last_step[slot], counters::header().stretch, age);
      if (blocks == 0) continue;
      record_writer::append(
          record::HeldEntry{.slot = slot, .age = age, .bytes = bytes, .blocks = blocks});
    }
  }
  ages::begin_stretch_with_step();
}

template <typename Then>
void sample_and(bool at_step_end, std::int64_t later_steps, Then then) {
  imports::settle();
  const std::int64_t now = resident::monotonic_ns();
  const bool with_resident = resident_reading_is_due(at_step_end, now);
  if (with_resident) resident::read();
  if (with_resident || counters::header().steps <= kEarlySteps) descriptors::read();
  method_cache::leave_out_names();
  free_tuples::drop_sites_of_temporaries();
  {
    const lanes::Pause pause;
    log_sample({.at_step_end = at_step_end,
                .steps = counters::header().steps - later_steps,
                .time_us = now / 1000},
               with_resident);
    then();
  }
  alarm::note_sample();
}

}  // namespace

void sample(std::int64_t later_steps) {
  sample_and(/*at_step_end=*/false, later_steps, [] {});
}

void end_step(bool with_sample) {
  stages::end_step();
  if (with_sample) return sample_and(/*at_step_end=*/true, 0, begin_step);
  free_tuples::drop_sites_of_temporaries();
  const lanes::Pause pause;
  begin_step();
}

void end_stretch() {
  const lanes::Pause pause;
  begin_step();
  begin_stretch_with_step();
  sites::begin_stretch();
}

void end_stretch_at_last_step() {
  const lanes::Pause pause;
  begin_stretch_with_step();
}

void take_census() {
  const lanes::Pause pause;
  sites::log_census({});
  for (const record::Slot slot : counted_slots()) {
    highest_in_census[slot] = std::max(highest_in_census[slot], sites::peak_of(slot));
  }
}

void take_census_if_due() {
  // Several in a row, so that each phase of an epoch has one.
  constexpr std::uint32_t kInARow = 8;
  constexpr std::uint32_t kDenseRows = 16;
  const std::uint32_t row = stretches_ended++ / kInARow;
  bool is_due = row % std::bit_floor((row / kDenseRows) + 1) == 0;
  for (const record::Slot slot : counted_slots()) {
    is_due |= sites::peak_of(slot) > highest_in_census[slot] + (highest_in_census[slot] / 100);
  }
  if (is_due) take_census();
}

void take_census_if_risen(record::Slot slot) {
  constexpr std::int64_t kLeastRise = 16 << 20;
  const auto highest = shared(highest_provisional[slot]);
  const std::int64_t before = highest.load(kRelaxed);
  if (sites::peak_of(slot) < before + std::max(kLeastRise, before / 16)) return;
  const Session session;
  if (!session) return;
  const lanes::Pause pause;
  highest.store(sites::peak_of(slot), kRelaxed);
  sites::log_census({.is_provisional = true});
}

void log_refusal(record::Slot slot, std::size_t bytes, record::OutOfMemoryEntry entry) {
  const stages::Birth birth = stages::of_new_tensor(0);
  entry.stage = birth.stage;
  entry.module = birth.module;
  entry.follows_backward = stages::follows_backward();
  const Session session;
  if (!session) return;
  counters::activate(slot);
  // If the error is fatal, the curve ends here rather than after the stack has unwound.
  sample();
  take_census();
  entry.slot = slot;
  entry.steps = counters::header().steps;
  entry.requested = static_cast<std::int64_t>(std::min<std::size_t>(bytes, INT64_MAX));
  record_writer::append(entry);
}

record::ReadingEntry take_reading(record::Slot slot) {
  record::ReadingEntry reading = reading_of(slot);
  restart_peak(slot, reading.peak);
  if (slot == record::kHeap) leave_out_free_tuples(reading);
  peaks_in_epoch[slot] = std::max(peaks_in_epoch[slot], +reading.peak);
  return reading;
}

void reset() {
  highest_in_census = highest_provisional = {};
  stretches_ended = 0;
}

void restart_epoch_peaks() { peaks_in_epoch = {}; }

int epoch_peaks(peakgate_pool_peak_v1* peaks, int capacity) {
  int count = 0;
  for (const record::Slot slot : counters::header().active()) {
    if (count >= capacity || record::is_sidelight(slot) ||
        (slot == record::kHeap && !counters::header().heap_is_hooked))
      continue;
    peakgate_pool_peak_v1& entry = peaks[count++];
    record::write_pool_name(slot, counters::header().accelerator, entry.pool, sizeof entry.pool);
    entry.peak = peaks_in_epoch[slot];
  }
  return count;
}

}  // namespace peakgate::probe::sampler
