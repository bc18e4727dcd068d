#include "probe/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "probe/alarm.h"
#include "probe/free_tuples.h"
#include "probe/ledger.h"
#include "probe/record_writer.h"
#include "probe/resident.h"
#include "probe/sites.h"
#include "probe/sync.h"

namespace peakgate::probe::sampler {
namespace {

constinit std::array<std::int64_t, record::kSlotCount> peaks_in_epoch{};
constinit std::array<record::Pool, record::kHeap + 1> pools_at_last_step{};
constinit std::array<std::int64_t, record::kHeap + 1> highest_in_census{};
constinit std::uint32_t stretches_ended = 0;
constinit std::int64_t last_free_tuple_bytes = 0;
constinit std::int64_t next_resident_reading_ns = 0;

/// Asking the kernel takes some 30 microseconds, too much for every one of very short steps. No
/// peak is lost by skipping: the high-water mark waits for the next reading.
bool resident_reading_is_due(bool at_step_end) {
  constexpr std::int64_t kStepsAlwaysRead = 512;
  constexpr std::int64_t kPauseNs = 4'000'000;
  if (!at_step_end || ledger::header().steps <= kStepsAlwaysRead) return true;
  const std::int64_t now = resident::monotonic_ns();
  if (now < next_resident_reading_ns) return false;
  next_resident_reading_ns = now + kPauseNs;
  return true;
}

void leave_out_free_tuples(record::ReadingEntry& reading) {
  const record::Amount held = free_tuples::held();
  // The lists may have been emptied since the peak.
  const std::int64_t most = std::max(held.bytes, std::exchange(last_free_tuple_bytes, held.bytes));
  reading.end = std::max<std::int64_t>(0, reading.end - held.bytes);
  reading.peak = std::max<std::int64_t>(reading.end, reading.peak - most);
  reading.blocks = std::max<std::int64_t>(0, reading.blocks - held.blocks);
}

bool is_active(record::Slot slot) { return shared(ledger::header().pools[slot].active).load(); }

}  // namespace

void sample(bool at_step_end, std::int64_t later_steps) {
  const bool with_resident = resident_reading_is_due(at_step_end);
  if (with_resident) resident::read();
  for (record::Slot slot = 0; slot < record::kSlotCount; ++slot) {
    const bool is_resident = slot == record::kRss || slot == record::kPrivate;
    if (!is_active(slot) || (is_resident && !with_resident)) continue;
    record::ReadingEntry reading = ledger::take_reading(slot);
    if (slot == record::kHeap) leave_out_free_tuples(reading);
    peaks_in_epoch[slot] = std::max(peaks_in_epoch[slot], std::int64_t{reading.peak});
    record_writer::append(reading);
  }
  record_writer::append(
      record::SampleEntry{.at_step_end = at_step_end,
                          .steps = ledger::header().steps - later_steps,
                          .tensor_work = shared(ledger::header().tensor_work.bytes).load()});
  alarm::note_sample();
}

void end_step() {
  ledger::AllShards all_shards;
  const std::scoped_lock hold(all_shards);
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    if (is_active(slot)) pools_at_last_step[slot] = ledger::header().pools[slot];
  }
  ledger::begin_step();
}

void end_stretch() {
  end_step();
  end_stretch_at_last_step();
  ledger::AllShards all_shards;
  const std::scoped_lock hold(all_shards);
  sites::begin_stretch();
}

void end_stretch_at_last_step() {
  ledger::AllShards all_shards;
  const std::scoped_lock hold(all_shards);
  const record::Header& header = ledger::header();
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    for (std::uint8_t age = 1; age < record::kCohorts && is_active(slot); ++age) {
      const auto [bytes, blocks] = record::held(pools_at_last_step[slot], header.stretch, age);
      if (blocks == 0) continue;
      record_writer::append(
          record::HeldEntry{.slot = slot, .age = age, .bytes = bytes, .blocks = blocks});
    }
  }
  ledger::begin_stretch_with_step();
}

void take_census() {
  ledger::AllShards all_shards;
  const std::scoped_lock hold(all_shards);
  sites::log_census();
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    highest_in_census[slot] = std::max(highest_in_census[slot], sites::peak_of(slot));
  }
}

void take_census_if_due() {
  // Several in a row, so that each phase of an epoch has one.
  constexpr std::uint32_t kInARow = 8;
  constexpr std::uint32_t kDenseRows = 16;
  const std::uint32_t row = stretches_ended++ / kInARow;
  bool is_due = row % std::bit_floor((row / kDenseRows) + 1) == 0;
  for (record::Slot slot = 0; record::counts_blocks(slot); ++slot) {
    is_due |= sites::peak_of(slot) > highest_in_census[slot] + (highest_in_census[slot] / 100);
  }
  if (is_due) take_census();
}

void reset() {
  highest_in_census = {};
  stretches_ended = 0;
}

void restart_epoch_peaks() { peaks_in_epoch = {}; }

int epoch_peaks(peakgate_pool_peak_v1* peaks, int capacity) {
  int count = 0;
  for (record::Slot slot = 0; slot < record::kSlotCount && count < capacity; ++slot) {
    if (!is_active(slot) || (slot == record::kHeap && !ledger::header().heap_is_hooked)) continue;
    peakgate_pool_peak_v1& entry = peaks[count++];
    record::write_pool_name(slot, entry.pool, sizeof entry.pool);
    entry.peak = peaks_in_epoch[slot];
  }
  return count;
}

}  // namespace peakgate::probe::sampler
