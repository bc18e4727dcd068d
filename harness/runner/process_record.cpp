#include "runner/process_record.h"

#include <algorithm>
#include <span>

#include "analysis/phases.h"
#include "runner/host_capacity.h"
#include "runner/record_text.h"

namespace peakgate {

ProcessRecord::ProcessRecord(const record::Header& header,
                             const std::optional<std::vector<std::uint8_t>>& log)
    : header_(header) {
  const bool is_whole =
      log && record::for_each_entry(*log, [this](const record::Entry& entry) {
        if (contexts_.empty() && !std::holds_alternative<record::ContextEntry>(entry))
          is_damaged_ = true;
        if (!is_damaged_) std::visit([this](const auto& known) { add(known); }, entry);
      });
  is_damaged_ |= !is_whole;
  if (contexts_.empty()) contexts_.push_back({.setup = true, .stretch = header_.stretch});
  has_marks_ = std::ranges::any_of(contexts_, [](const auto& context) { return !context.setup; });
  if (header_.exit == record::Exit::kNone || samples_.empty()) close_from_header();
  if (!header_.heap_is_hooked) readings_.erase(record::kHeap);
}

void ProcessRecord::add(const record::ContextEntry& entry) {
  if (entry.revision != record::Revision::kNone) return revise(entry);
  if (!contexts_.empty()) {
    const record::ContextEntry& before = contexts_.back();
    // Unsigned, so that going backwards is a large difference too.
    is_damaged_ = entry.epoch - before.epoch > 1 || entry.stretch - before.stretch > 1 ||
                  samples_.empty() || samples_.back().context + 1 != contexts_.size();
  } else {
    is_damaged_ = entry.epoch != 0;
  }
  if (!is_damaged_) contexts_.push_back(entry);
  sites_.drop_provisional_census();
}

void ProcessRecord::revise(const record::ContextEntry& entry) {
  const bool is_all = entry.revision == record::Revision::kAll;
  is_damaged_ = contexts_.empty() || entry.stretch != contexts_.back().stretch ||
                entry.epoch - (is_all ? 0 : contexts_.back().epoch) > (is_all ? 0U : 1U);
  if (is_damaged_) return;
  auto first = samples_.begin();
  if (is_all) {
    for (record::ContextEntry& context : contexts_)
      context = {.setup = true, .stretch = context.stretch};
  } else {
    first = std::ranges::lower_bound(samples_, contexts_.size() - 1, {}, &LoggedSample::context);
  }
  const std::int64_t steps = first == samples_.begin() ? 0 : std::prev(first)->entry.steps;
  for (LoggedSample& sample : std::span(first, samples_.end())) {
    sample.entry = {.steps = steps, .time_us = sample.entry.time_us};
  }
  contexts_.back() = entry;
}

void ProcessRecord::add(const record::FactEntry& entry) {
  facts_.add(text_of(entry.key), text_of(entry.value));
}

void ProcessRecord::add(const record::CensusEntry& entry) {
  if (entry.is_provisional) return sites_.end_provisional_census();
  is_damaged_ = samples_.empty();
  if (!is_damaged_) sites_.end_census(samples_.size() - 1);
}

void ProcessRecord::add(const record::ReadingEntry& entry) {
  Reading& reading = pending_[entry.slot];
  Held& imported = imported_[entry.slot];
  // All that is there before the program begins was loaded with it, or handed down by a fork.
  const bool is_loading =
      samples_.empty() &&
      (entry.slot == record::kHeap || entry.slot == record::kRss || entry.slot == record::kPrivate);
  if (is_loading) imported = {entry.end, entry.blocks};
  const Bytes own_peak =
      is_loading ? 0
                 : std::max(reading.peak - reading.imported_at_peak, entry.peak - imported.bytes);
  const Bytes peak = std::max(reading.peak, Bytes{entry.peak});
  reading = {.peak = peak,
             .end = entry.end,
             .blocks = entry.blocks,
             .fresh = entry.fresh,
             .newborn = entry.newborn,
             .collected = entry.collected,
             .imported = imported,
             .imported_at_peak = peak - own_peak};
}

void ProcessRecord::add(const record::ImportEntry& entry) {
  Held& imported = imported_[entry.slot];
  imported.bytes += entry.bytes;
  imported.blocks += entry.blocks;
  is_damaged_ = std::max(std::abs(imported.bytes), std::abs(imported.blocks)) > Bytes{1} << 48;
  Reading& reading = pending_[entry.slot];
  const Bytes higher = std::max<Bytes>(0, entry.peak - reading.peak);
  reading.peak += higher;
  reading.imported_at_peak += higher;
  reading.end = std::clamp<Bytes>(reading.end + entry.bytes, 0, reading.peak);
  reading.imported = imported;
}

void ProcessRecord::add(const record::SampleEntry& entry) {
  // A pool that appears late held nothing before; one that was not read this time has not moved.
  for (const auto& [slot, reading] : pending_) readings_[slot].resize(samples_.size());
  for (auto& [slot, series] : readings_) {
    const auto fresh = pending_.find(slot);
    series.push_back(fresh != pending_.end()
                         ? fresh->second
                         : Reading{.peak = series.back().end,
                                   .end = series.back().end,
                                   .imported = series.back().imported,
                                   .imported_at_peak = series.back().imported.bytes});
  }
  pending_.clear();
  samples_.push_back({.context = contexts_.size() - 1, .entry = entry});
}

void ProcessRecord::add(const record::HeldEntry& entry) {
  held_[+contexts_.back().stretch].push_back(entry);
}

void ProcessRecord::add(const record::OutOfMemoryEntry& entry) {
  if (!samples_.empty()) refusals_.push_back({.sample = samples_.size() - 1, .entry = entry});
}

void ProcessRecord::close_from_header() {
  for (const record::Slot slot : header_.active()) {
    const record::Pool& pool = header_.pools[slot];
    add(record::ReadingEntry{
        .slot = slot,
        .peak = std::max(pool.peak, pool.live.bytes),
        .end = pool.live.bytes,
        .blocks = slot == record::kDescriptors ? pool.live.bytes : pool.live.blocks,
        .fresh = record::held(pool, header_.stretch, 0).bytes});
    for (std::uint8_t age = 1; age < record::kCohorts && record::counts_blocks(slot); ++age) {
      const auto [bytes, blocks] = record::held(pool, header_.stretch, age);
      if (blocks == 0) continue;
      held_[header_.stretch].push_back(
          {.slot = slot, .age = age, .bytes = bytes, .blocks = blocks});
    }
  }
  add(record::SampleEntry{
      .steps = header_.steps,
      .tensor_work = header_.tensor_work.bytes,
      .time_us = samples_.empty() ? header_.started_ns / 1000 : samples_.back().entry.time_us});
  sites_.confirm_provisional_census(samples_.size() - 1);
}

void ProcessRecord::take_last_sighting(const Sighting& sighting) {
  record::SampleEntry& last = samples_.back().entry;
  if (header_.exit != record::Exit::kNone || sighting.time_us <= last.time_us) return;
  last.time_us = sighting.time_us;
  if (header_.has_trained || header_.has_own_marks) return;  // Its steps have taken readings.
  const Bytes rss = sighting.high_water - header_.foreign_resident_bytes;
  for (const auto& [slot, peak] :
       {std::pair(record::kRss, rss),
        {record::kPrivate, rss - sighting.file_backed - header_.shared_anonymous_bytes}}) {
    if (!readings_.contains(slot)) continue;
    Reading& reading = readings_[slot].back();
    const Bytes own_peak =
        std::max(reading.peak - reading.imported_at_peak, peak - reading.imported.bytes);
    reading.peak = std::max(reading.peak, peak);
    reading.imported_at_peak = reading.peak - own_peak;
  }
}

std::string ProcessRecord::name_of(record::Slot slot) const {
  return pool_name(slot, header_.accelerator);
}

Bytes ProcessRecord::largest_own_peak() const {
  Bytes largest = 0;
  for (const auto& [slot, series] : readings_) {
    if (record::is_sidelight(slot)) continue;
    if (slot == record::kRss && header_.is_forked) continue;  // It maps its libraries' pages anew.
    // Most of a small `rss` is the pages of its libraries' files.
    const Bytes divisor = slot == record::kRss ? 4 : 1;
    for (const Reading& reading : series)
      largest = std::max(largest, (reading.peak - reading.imported_at_peak) / divisor);
  }
  return largest;
}

Bytes ProcessRecord::largest_tensor_peak() const {
  Bytes largest = 0;
  for (const auto& [slot, series] : readings_) {
    if (slot >= record::kHeap) continue;
    for (const Reading& reading : series) largest = std::max(largest, reading.peak);
  }
  return largest;
}

Sources ProcessRecord::sources() const {
  Sources sources = facts_.sources;
  if (sources.steps.empty() && header_.has_trained) sources.steps = "optimizer";
  if (header_.has_own_marks) {
    sources.epochs =
        std::ranges::any_of(contexts_, [](auto& c) { return c.in_epoch; }) ? "marks" : "";
  }
  if (header_.steps_are_marked) sources.steps = "marks";
  return sources;
}

bool ProcessRecord::ended_well() const {
  if (header_.reached_step_limit) return true;
  const bool left_in_mid_epoch = header_.exit == record::Exit::kImmediate &&
                                 contexts_.back().in_epoch && header_.has_own_marks;
  return header_.exit != record::Exit::kNone && header_.exit_status == 0 && !left_in_mid_epoch;
}

bool ProcessRecord::ended_at_refusal() const {
  if (refusals_.empty()) return false;
  const Refusal& last = refusals_.back();
  return header_.steps - last.entry.steps <= 1 &&
         contexts_.back().epoch == contexts_[samples_[last.sample].context].epoch;
}

void ProcessRecord::cut_at_refusal() {
  is_cut_ = true;
  samples_.resize(refusals_.back().sample + 1);
  for (auto& [slot, series] : readings_) series.resize(samples_.size());
}

void ProcessRecord::set_last_resident(Bytes bytes) {
  if (!readings_.contains(record::kRss)) return;
  const Bytes rise = bytes - readings_[record::kRss].back().end;
  for (const record::Slot slot : {record::kRss, record::kPrivate}) {
    Reading& last = readings_[slot].back();
    last.end = std::max<Bytes>(0, last.end + rise);
    last.peak = std::max(last.peak, last.end);
  }
}

Trace ProcessRecord::to_trace(bool completed) const {
  const record::Garbage& garbage = header_.garbage;
  // A function's variables go when it returns, so what they kept is garbage after the last step.
  // Of that, only as much is sure as the collections between steps have shown to be usual.
  const bool is_all_sure = facts_.loops_in_module || garbage.steps < header_.steps;
  const Bytes sure =
      is_all_sure ? garbage.all : std::min(garbage.all, 2 * (garbage.all - garbage.latest));
  Trace trace{.role = role,
              .sources = sources(),
              .is_python = facts_.versions.contains("python"),
              .has_late_optimizer = facts_.has_late_optimizer,
              .late_states = facts_.late_states,
              .is_forked = header_.is_forked,
              .garbage = {.sure = sure, .possible = garbage.all},
              .mapped = header_.most_mapped,
              .start_us = header_.started_ns / 1000};
  for (const auto& [slot, series] : readings_) trace.pools[name_of(slot)] = series;
  const IntervalLayout layout(contexts_, samples_, has_marks_);
  layout.add_intervals(trace, header_.setup_samples);
  layout.place_unnamed_intervals(trace, completed && !is_cut_);
  if (trace.is_python && !trace.sources.is_framework() && !header_.has_own_marks) {
    layout.place_gaps_of_plain_loop(trace, completed, !facts_.sources.epochs.empty());
  }

  for (std::size_t i = 1; i < trace.intervals.size() && trace.sources.is_framework(); ++i) {
    trace.intervals[i].wraps_up = trace.intervals[i].phase == kEpochEndPhase &&
                                  trace.intervals[i - 1].phase == kValidationPhase;
  }
  trace.holders = facts_.holders;
  trace.largest = facts_.largest;
  if (header_.descriptor_limit > 0) trace.capacities[kDescriptorsPool] = header_.descriptor_limit;
  if (trace.pools.contains(kSharedPool)) trace.capacities[kSharedPool] = shared_memory_capacity();
  for (int i = 0; i < record::kMaxCudaDevices; ++i) {
    if (header_.most_in_graphs[i] > 0)
      trace.in_graphs[name_of(record::kFirstCudaReserved + i)] = header_.most_in_graphs[i];
  }

  const std::uint32_t first_stretch = contexts_.front().stretch;
  for (const auto& [number, entries] : held_) {
    const std::size_t index = number - first_stretch;
    if (!has_marks() || index >= trace.stretches.size()) continue;
    for (const record::HeldEntry& entry : entries) {
      if (entry.age > index) continue;  // Born before a fork.
      trace.stretches[index].held[name_of(entry.slot)][index - entry.age] = {entry.bytes,
                                                                             entry.blocks};
    }
  }
  return trace;
}

ByPool<PeakStep> ProcessRecord::peak_steps(Origins& origins) const {
  ByPool<PeakStep> steps;
  for (auto& [slot, step] : sites_.peak_steps(facts_.modules, origins))
    steps[name_of(slot)] = std::move(step);
  return steps;
}

std::vector<OutOfMemoryEvent> ProcessRecord::refusals(const Trace& trace) const {
  // A program may retry without end; the first errors and the last say all there is to say.
  constexpr std::size_t kMostListed = 100;
  std::vector<OutOfMemoryEvent> events;
  for (const Refusal& error : refusals_) {
    const bool is_last = &error == &refusals_.back();
    if (events.size() + 1 >= kMostListed && !is_last) continue;
    constexpr std::array kStages{"other", "forward", "backward", "backward"};
    const bool is_in_pass = error.entry.stage != record::Stage::kOther;
    const auto path = facts_.modules.find(+error.entry.module);
    std::string module = is_in_pass && path != facts_.modules.end() ? path->second : "";
    std::erase(module, kRepeated);
    events.push_back(
        {.pool = name_of(error.entry.slot),
         .process = trace.role.name,
         .moment = moment_of(trace, error.sample),
         .fatal = is_cut_ && is_last,
         .requested = static_cast<std::uint64_t>(error.entry.requested),
         .live = live_after(trace, error.sample),
         .stage = !is_in_pass && error.entry.follows_backward
                      ? "optimizer"
                      : kStages.at(static_cast<std::size_t>(error.entry.stage)),
         .module = std::move(module),
         .free = error.entry.free < 0 ? std::nullopt : std::optional(+error.entry.free),
         .idle_in_graphs = error.entry.idle_in_graphs,
         .is_expandable = error.entry.is_expandable});
  }
  return events;
}

}  // namespace peakgate
