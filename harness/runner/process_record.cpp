#include "runner/process_record.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "support/text.h"

namespace peakgate {
namespace {

std::string phase_of(const record::ContextEntry& context, bool has_stepped) {
  if (context.teardown) return "";
  if (context.setup) return kSetupPhase;
  const std::string text = text_of(context.phase);
  // Only what comes before training is excused as set-up, whatever the program calls its phases.
  return text == kSetupPhase && has_stepped ? "later setup" : text;
}

}  // namespace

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
    first = std::ranges::lower_bound(samples_, contexts_.size() - 1, {}, &Sample::context);
  }
  const std::int64_t steps = first == samples_.begin() ? 0 : std::prev(first)->entry.steps;
  for (Sample& sample : std::span(first, samples_.end())) sample.entry = {.steps = steps};
  contexts_.back() = entry;
}

void ProcessRecord::add(const record::FactEntry& entry) {
  facts_.add(text_of(entry.key), text_of(entry.value));
}

void ProcessRecord::add(const record::CensusEntry& /*entry*/) {
  is_damaged_ = samples_.empty();
  if (!is_damaged_) sites_.end_census(samples_.size() - 1);
}

void ProcessRecord::add(const record::ReadingEntry& entry) {
  Reading& reading = pending_[entry.slot];
  reading = {.peak = std::max(reading.peak, Bytes{entry.peak}),
             .end = entry.end,
             .blocks = entry.blocks,
             .fresh = entry.fresh,
             .newborn = entry.newborn};
}

void ProcessRecord::add(const record::SampleEntry& entry) {
  // A pool that appears late held nothing before; one that was not read this time has not moved.
  for (const auto& [slot, reading] : pending_) readings_[slot].resize(samples_.size());
  for (auto& [slot, series] : readings_) {
    const auto fresh = pending_.find(slot);
    series.push_back(fresh != pending_.end() ? fresh->second
                                             : Reading{series.back().end, series.back().end});
  }
  pending_.clear();
  samples_.push_back({.context = contexts_.size() - 1, .entry = entry});
}

void ProcessRecord::add(const record::HeldEntry& entry) {
  held_[contexts_.back().stretch].push_back(entry);
}

void ProcessRecord::add(const record::OutOfMemoryEntry& entry) {
  if (!samples_.empty()) refusals_.push_back({.sample = samples_.size() - 1, .entry = entry});
}

void ProcessRecord::close_from_header() {
  for (const record::Slot slot : header_.active()) {
    const record::Pool& pool = header_.pools[slot];
    add(record::ReadingEntry{.slot = slot,
                             .peak = std::max(pool.peak, pool.live.bytes),
                             .end = pool.live.bytes,
                             .blocks = pool.live.blocks,
                             .fresh = record::held(pool, header_.stretch, 0).bytes});
    for (std::uint8_t age = 1; age < record::kCohorts && record::counts_blocks(slot); ++age) {
      const auto [bytes, blocks] = record::held(pool, header_.stretch, age);
      if (blocks == 0) continue;
      held_[header_.stretch].push_back(
          {.slot = slot, .age = age, .bytes = bytes, .blocks = blocks});
    }
  }
  add(record::SampleEntry{.steps = header_.steps, .tensor_work = header_.tensor_work.bytes});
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
  Trace trace{.role = role,
              .sources = sources(),
              .is_python = facts_.versions.contains("python"),
              .has_late_optimizer = facts_.has_late_optimizer,
              .garbage = header_.garbage.all,
              .most_garbage_at_once = header_.garbage.most_at_once};
  for (const auto& [slot, series] : readings_) trace.pools[pool_name(slot)] = series;
  lay_out(trace);
  place_unnamed_intervals(trace, completed && !is_cut_);
  const bool is_plain = !trace.sources.is_framework();
  if (trace.is_python && is_plain && !header_.has_own_marks)
    place_gaps_of_plain_loop(trace, completed);

  for (std::size_t i = 1; i < trace.intervals.size() && trace.sources.is_framework(); ++i) {
    trace.intervals[i].wraps_up = trace.intervals[i].phase == kEpochEndPhase &&
                                  trace.intervals[i - 1].phase == kValidationPhase;
  }
  trace.holders = facts_.holders;

  const std::uint32_t first_stretch = contexts_.front().stretch;
  for (const auto& [number, entries] : held_) {
    const std::size_t index = number - first_stretch;
    if (!has_marks() || index >= trace.stretches.size()) continue;
    for (const record::HeldEntry& entry : entries) {
      if (entry.age > index) continue;  // Born before a fork.
      trace.stretches[index].held[pool_name(entry.slot)][index - entry.age] = {entry.bytes,
                                                                               entry.blocks};
    }
  }
  return trace;
}

void ProcessRecord::lay_out(Trace& trace) const {
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const record::ContextEntry& context = contexts_[samples_[i].context];
    // With no marks, only the loading of libraries is set-up.
    const auto setup_samples = static_cast<std::size_t>(header_.setup_samples);
    const bool is_whole_run = !has_marks() && i >= setup_samples && !context.teardown;
    const std::string phase =
        is_whole_run ? kWholeRunPhase : phase_of(context, samples_[i].entry.steps > 0);
    if (i == 0 || context.stretch != contexts_[samples_[i - 1].context].stretch ||
        (is_whole_run && i == setup_samples)) {
      trace.stretches.push_back(
          {.epoch = static_cast<int>(context.epoch), .phase = phase, .first = i});
    }
    const std::int64_t steps = samples_[i].entry.steps - (i == 0 ? 0 : samples_[i - 1].entry.steps);
    trace.intervals.push_back({.stretch = trace.stretches.size() - 1,
                               .phase = phase,
                               .steps = steps,
                               .at_step_end = samples_[i].entry.at_step_end,
                               .tensor_work = samples_[i].entry.tensor_work -
                                              (i == 0 ? 0 : samples_[i - 1].entry.tensor_work)});
    trace.stretches.back().steps += steps;
    trace.stretches.back().last = i + 1;
  }
}

void ProcessRecord::place_unnamed_intervals(Trace& trace, bool completed) const {
  const bool has_epochs = std::ranges::any_of(contexts_, [](const auto& c) { return c.in_epoch; });
  bool is_tail = completed;
  bool steps_follow = !completed;  // A run that was cut short was in the middle of one.
  for (std::size_t i = trace.intervals.size(); i-- > 0;) {
    Interval& interval = trace.intervals[i];
    const Stretch& stretch = trace.stretches[interval.stretch];
    const bool in_epoch = contexts_[samples_[i].context].in_epoch;
    if (contexts_[samples_[i].context].teardown) {
      interval.phase = kUnmarkedPhase;
      interval.place = Interval::Place::kTeardown;
      continue;
    }
    if (i + 1 == stretch.last && i + 1 != trace.intervals.size()) steps_follow = false;
    steps_follow |= interval.steps > 0;
    is_tail &= interval.phase.empty() && !in_epoch && !interval.at_step_end;
    if (!interval.phase.empty()) continue;

    interval.phase = steps_follow && stretch.steps > 0 ? kTrainPhase : kUnmarkedPhase;
    const bool is_where_it_died = !completed && i + 1 == trace.intervals.size();
    if (is_tail) {
      // With no epochs, nothing says that training is over: this may be its last validation.
      const bool is_teardown = has_epochs && interval.steps == 0;
      interval.place = is_teardown ? Interval::Place::kTeardown : Interval::Place::kBetweenEpochs;
    } else if (has_epochs && !in_epoch && interval.phase == kUnmarkedPhase && !is_where_it_died) {
      interval.place = Interval::Place::kBetweenEpochs;
    }
  }
  for (Stretch& stretch : trace.stretches) {
    if (stretch.phase.empty()) stretch.phase = stretch.steps > 0 ? kTrainPhase : kUnmarkedPhase;
  }
}

/// Nothing marks the end of a plain loop's epoch, so its `end` is at its last step. After the run's
/// last step, the program's locals may already be gone.
void ProcessRecord::place_gaps_of_plain_loop(Trace& trace, bool completed) const {
  const auto last_step = std::ranges::find_if(trace.intervals.rbegin(), trace.intervals.rend(),
                                              &Interval::at_step_end);
  if (last_step == trace.intervals.rend()) return;
  const auto tail = static_cast<std::size_t>(trace.intervals.rend() - last_step);
  const bool has_passes = !facts_.sources.epochs.empty();
  for (std::size_t i = 1; i < trace.intervals.size(); ++i) {
    Interval& interval = trace.intervals[i];
    const record::ContextEntry& context = contexts_[samples_[i].context];
    const bool is_gap = has_passes && interval.phase == kBetweenStepsPhase && !context.in_epoch;
    if (context.teardown || (!is_gap && i < tail)) continue;
    const Interval& before = trace.intervals[i - 1];
    interval.wraps_up = before.wraps_up || before.phase == kValidationPhase;
    if (i >= tail && !completed) continue;  // This is where it died.
    interval.place = Interval::Place::kBetweenEpochs;
    if (i < tail) continue;
    interval.phase = kUnmarkedPhase;
    if (has_passes) interval.place = Interval::Place::kTeardown;
  }
}

std::vector<OutOfMemoryEvent> ProcessRecord::refusals(const Trace& trace) const {
  // A program may retry without end; the first errors and the last say all there is to say.
  constexpr std::size_t kMostListed = 100;
  std::vector<OutOfMemoryEvent> events;
  for (const Refusal& error : refusals_) {
    const bool is_last = &error == &refusals_.back();
    if (events.size() + 1 >= kMostListed && !is_last) continue;
    events.push_back({.pool = pool_name(error.entry.slot),
                      .process = trace.role.name,
                      .moment = moment_of(trace, error.sample),
                      .fatal = is_cut_ && is_last,
                      .requested = Bytes{error.entry.requested},
                      .live = live_after(trace, error.sample)});
  }
  return events;
}

std::string pool_name(record::Slot slot) {
  std::array<char, 32> name{};
  record::write_pool_name(slot, name.data(), name.size());
  return name.data();
}

Moment moment_of(const Trace& trace, std::size_t interval) {
  const Stretch& stretch = trace.stretches[trace.intervals[interval].stretch];
  Moment moment{.epoch = stretch.epoch, .phase = stretch.phase};
  for (std::size_t i = interval + 1; i-- > 0;) {
    if (trace.epoch_of(i) != stretch.epoch) break;
    const Interval& earlier = trace.intervals[i];
    if (trace.stretches[earlier.stretch].phase == stretch.phase) moment.step += earlier.steps;
  }
  if (trace.intervals[interval].at_step_end) --moment.step;
  return moment;
}

ByPool<Held> live_after(const Trace& trace, std::size_t interval) {
  ByPool<Held> live;
  for (const auto& [pool, readings] : trace.pools) {
    live[pool] = {.bytes = readings[interval].end, .blocks = readings[interval].blocks};
  }
  return live;
}

}  // namespace peakgate
