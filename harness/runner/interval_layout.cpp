#include "runner/interval_layout.h"

#include <algorithm>

#include "runner/record_text.h"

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

void IntervalLayout::add_intervals(Trace& trace, std::size_t setup_samples) const {
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const record::ContextEntry& context = contexts_[samples_[i].context];
    // With no marks, only the loading of libraries is set-up.
    const bool is_whole_run = !has_marks_ && i >= setup_samples && !context.teardown;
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
                                              (i == 0 ? 0 : samples_[i - 1].entry.tensor_work),
                               .end_us = samples_[i].entry.time_us});
    trace.stretches.back().steps += steps;
    trace.stretches.back().last = i + 1;
  }
}

void IntervalLayout::place_unnamed_intervals(Trace& trace, bool completed) const {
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

void IntervalLayout::place_gaps_of_plain_loop(Trace& trace, bool completed, bool has_passes) const {
  const auto last_step = std::ranges::find_if(trace.intervals.rbegin(), trace.intervals.rend(),
                                              &Interval::at_step_end);
  if (last_step == trace.intervals.rend()) return;
  const auto tail = static_cast<std::size_t>(trace.intervals.rend() - last_step);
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

}  // namespace peakgate
