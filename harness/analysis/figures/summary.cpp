#include "analysis/figures/summary.h"

#include <algorithm>
#include <ranges>

#include "analysis/pools.h"

namespace peakgate {
namespace {

using Place = Interval::Place;

void include(Levels& levels, const Levels& interval, Place place) {
  levels.peak.raise_to(interval.peak);
  if (place == Place::kInside) levels.end = interval.end;
}

Levels levels_above(Bytes base, const Reading& own) {
  return {.peak = {std::max<Bytes>(0, own.peak - base), own.peak + own.imported_at_peak},
          .end = {std::max<Bytes>(0, own.end - base), own.end + own.imported.bytes}};
}

/// The interval's own phase, and the one around its step if that is another.
std::vector<std::string> phases_of(const Trace& trace, const Interval& interval) {
  std::vector<std::string> names{trace.stretches[interval.stretch].phase};
  if (interval.phase != names[0]) names.push_back(interval.phase);
  if (interval.phase == kUnmarkedPhase) names.clear();
  std::erase(names, kUnmarkedPhase);
  return names;
}

Epochs summarize(const Trace& trace, bool for_gate) {
  const ByPool<Bytes> start = starting_levels(trace);
  // Python's first step compiles and fills caches. What a step needs shows again in the second.
  const auto first_step = static_cast<std::size_t>(
      std::ranges::find_if(trace.intervals, &Interval::at_step_end) - trace.intervals.begin());
  const bool warms_up = for_gate && trace.is_python && first_step < trace.intervals.size();
  Epochs epochs;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    epochs.resize(trace.epoch_of(i) + 1);
    EpochSummary& epoch = epochs.back();
    const std::vector<std::string> phases = phases_of(trace, interval);
    const bool is_gated_setup = for_gate && interval.phase == kSetupPhase;
    epoch.steps += interval.steps;
    for (const std::string& name : phases) {
      epoch.phase(name).steps += name == phases[0] ? interval.steps : 0;
    }
    for (const auto& [pool, readings] : trace.pools) {
      if ((is_gated_setup || interval.place == Place::kTeardown) && !is_tensor_pool(pool)) continue;
      Levels levels{Figure::of(readings[i].peak), Figure::of(readings[i].end)};
      if (for_gate && is_judged_above_start(pool)) {
        levels = levels_above(start.at(pool), readings[i]);
        if (warms_up && i <= first_step) {
          levels.peak = levels.end = levels_above(start.at(pool), readings[first_step]).end;
        }
      }
      if (!is_gated_setup) include(epoch.pools[pool], levels, interval.place);
      for (const std::string& name : phases) {
        include(epoch.phase(name).pools[pool], levels, interval.place);
      }
    }
  }
  return epochs;
}

std::pair<std::string, std::int64_t> main_among(std::map<std::string, std::int64_t> steps) {
  std::erase_if(steps,
                [](const auto& pair) { return pair.second == 0 || pair.first == kSetupPhase; });
  if (steps.empty()) return {};
  if (steps.contains(kTrainPhase)) return *steps.find(kTrainPhase);
  return *std::ranges::max_element(steps, {}, [](const auto& pair) { return pair.second; });
}

}  // namespace

PhaseSummary& EpochSummary::phase(const std::string& name) {
  const auto [place, is_new] = places.try_emplace(name, phases.size());
  return is_new ? phases.emplace_back(PhaseSummary{name}) : phases[place->second];
}

const PhaseSummary* EpochSummary::find_phase(const std::string& name) const {
  const auto place = places.find(name);
  return place == places.end() ? nullptr : &phases[place->second];
}

ByPool<Bytes> starting_levels(const Trace& trace) {
  ByPool<Bytes> levels;
  if (trace.intervals.empty()) return levels;
  const auto first_step = std::ranges::find_if(trace.intervals, &Interval::at_step_end);
  const std::size_t at = first_step != trace.intervals.end() ? first_step - trace.intervals.begin()
                                                             : trace.stretches.front().last - 1;
  for (const auto& [pool, readings] : trace.pools) levels[pool] = readings[at].end;
  return levels;
}

Epochs summarize(const Trace& trace) { return summarize(trace, false); }

Epochs summarize_for_gate(const Trace& trace) { return summarize(trace, true); }

std::vector<std::string> whole_phases(const Trace& trace) {
  std::vector<std::string> names(trace.intervals.size());
  bool is_tail = true;
  for (std::size_t i = names.size(); i-- > 0;) {
    const Interval& interval = trace.intervals[i];
    is_tail &= interval.place != Place::kInside && interval.steps == 0;
    names[i] = is_tail ? kTeardownPhase : interval.phase;
    if (!is_tail && interval.phase != kSetupPhase && is_outer_phase(interval.phase)) {
      names[i] = "marked " + interval.phase;
    }
  }
  return names;
}

Epochs summarize_whole(const Trace& trace) {
  Epochs epochs(1);
  for (const auto& [pool, readings] : trace.pools) {
    if (!has_imports_figure(pool)) continue;
    Figure& imports = epochs[0].phase(kImportsPhase).pools[pool].peak;
    for (const Reading& reading : readings)
      imports.raise_to(Figure::of(own_imports(trace, pool, reading)));
  }
  const std::vector<std::string> phases = whole_phases(trace);
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Interval& interval = trace.intervals[i];
    const bool is_outer = is_outer_phase(phases[i]);
    epochs.resize(trace.epoch_of(i) + 1);
    EpochSummary& epoch = is_outer ? epochs.front() : epochs.back();
    PhaseSummary& phase = epoch.phase(phases[i]);
    epoch.steps += interval.steps;
    phase.steps += interval.steps;
    for (const auto& [pool, readings] : trace.pools) {
      const Levels levels = levels_above(0, readings[i]);
      if (!is_outer) include(epoch.pools[pool], levels, interval.place);
      include(phase.pools[pool], levels,
              phases[i] == kUnmarkedPhase ? Place::kBetweenEpochs : interval.place);
    }
  }
  return epochs;
}

std::string main_phase(const Trace& trace) {
  const auto trains = [](const Stretch& stretch) {
    return stretch.steps > 0 && stretch.phase == kTrainPhase;
  };
  if (std::ranges::any_of(trace.stretches, trains)) return kTrainPhase;
  std::map<std::string, std::int64_t> steps;
  for (const Stretch& stretch : trace.stretches) steps[stretch.phase] += stretch.steps;
  return main_among(std::move(steps)).first;
}

std::pair<std::string, std::int64_t> main_steps(const Epochs& epochs) {
  std::map<std::string, std::int64_t> steps;
  for (const EpochSummary& epoch : epochs) {
    for (const PhaseSummary& phase : epoch.phases) steps[phase.name] += phase.steps;
  }
  return main_among(std::move(steps));
}

Trace without_imports(Trace trace) {
  for (std::vector<Reading>& readings : trace.pools | std::views::values) {
    for (Reading& reading : readings) {
      reading.peak -= reading.imported_at_peak;
      reading.end -= reading.imported.bytes;
      reading.blocks -= reading.imported.blocks;
    }
  }
  for (Census& census : trace.censuses) {
    for (std::vector<SiteCount>& counts : census.pools | std::views::values) {
      std::erase_if(counts, [](const SiteCount& count) { return count.is_import; });
    }
  }
  return trace;
}

Trace imports_alone(const Trace& trace) {
  Trace imports{.stretches = trace.stretches, .intervals = trace.intervals};
  for (const Reading& reading : trace.pools.at(kHeapPool)) {
    imports.pools[kHeapPool].push_back(
        {.peak = reading.imported.bytes, .end = reading.imported.bytes});
  }
  for (const Census& census : trace.censuses) {
    if (!census.pools.contains(kHeapPool)) continue;
    imports.censuses.push_back({.interval = census.interval});
    std::ranges::copy_if(census.pools.at(kHeapPool),
                         std::back_inserter(imports.censuses.back().pools[kHeapPool]),
                         &SiteCount::is_import);
  }
  return imports;
}

Bytes own_imports(const Trace& trace, const std::string& pool, const Reading& reading) {
  const Bytes inherited = trace.is_forked ? trace.pools.at(pool).front().imported.bytes : 0;
  return std::max<Bytes>(0, reading.imported.bytes - inherited);
}

}  // namespace peakgate
