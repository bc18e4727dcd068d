// From a run to a trial, and what a search's trials say.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/fit/fit.h"
#include "analysis/result.h"
#include "support/text.h"

namespace peakgate {
namespace {

/// Of the process that has most in `pool`.
const Composition* peak_in(const RunResult& run, const std::string& pool) {
  const Composition* most = nullptr;
  for (const ProcessReport& process : run.processes) {
    const auto peak = process.profile.peaks.find(pool);
    if (peak != process.profile.peaks.end() &&
        (most == nullptr || peak->second.kinds.total() > most->kinds.total()))
      most = &peak->second;
  }
  return most;
}

std::string place_of(const OutOfMemoryEvent& event, const RunResult& run) {
  const std::string& phase = event.moment.phase;
  const std::string memory = is_device_pool(event.pool) || !run.room ? "" : "of host memory ";
  const std::string beside = phase == kValidationPhase || phase == kEpochEndPhase ? phase : "";
  if (event.stage == "forward" || event.stage == "backward") {
    return fmt::format("{}in {}{}{}", memory, event.stage,
                       event.module.empty() ? "" : " of " + event.module,
                       beside.empty() ? "" : ", in " + beside);
  }
  if (!beside.empty()) return memory + "in " + beside;
  if (event.stage == "optimizer") return memory + "in the optimizer, or just before it";
  const std::int64_t steps = run.training_steps();
  return memory +
         (steps == 0 ? "before its first step has ended" : "after " + count_of(steps, "step"));
}

Bytes resident_peak(const RunResult& run) {
  Bytes most = 0;
  for (const ProcessReport& process : run.processes)
    most = std::max(most, highest_of(process.profile, kRssPool));
  for (const Profile& tree : run.trees) most = std::max(most, highest_of(tree, kPrivatePool));
  return most;
}

}  // namespace

Trial trial_of(const RunResult& run, std::int64_t value, const Search& search, bool asks_of_host) {
  Trial trial{.value = value, .reason = run.judgement.reason.text, .steps = run.training_steps()};
  const bool is_on_device = !search.is_on_host && run.room;
  if (search.is_on_host) trial.needed = trial.taken = resident_peak(run);
  if (is_on_device)
    std::tie(trial.needed, trial.taken) = std::pair(run.room->needed, run.room->taken);
  if (const Composition* peak = peak_in(run, is_on_device ? run.room->pool : kCpuPool);
      peak != nullptr && trial.needed > 0) {
    trial.kinds = peak->kinds;
    trial.stage = peak->stage;
    trial.timeline = peak->timeline;
  }

  const Trial* before = search.largest();
  const bool has_lost_steps =
      trial.steps == 0 && (before == nullptr ? !run.out_of_memory.empty() : before->steps > 0);
  const auto fatal = std::ranges::find_if(run.out_of_memory, &OutOfMemoryEvent::fatal);
  if (fatal != run.out_of_memory.end() && !asks_of_host && !is_device_pool(fatal->pool)) {
    trial.reason = "this machine has too little host memory for the trial; " + trial.reason;
  } else if (fatal != run.out_of_memory.end()) {
    trial.end = Trial::End::kRunsOut;
    trial.reason = place_of(*fatal, run);
    if (fatal->account) trial.wasted = fatal->account->cached + fatal->account->in_graphs;
  } else if (run.was_measured && !has_lost_steps) {
    trial.end = Trial::End::kFits;
    trial.reason.clear();
  } else if (run.was_measured && !run.out_of_memory.empty()) {
    trial.end = Trial::End::kRunsOut;
    trial.reason = "in every step, and catches the error";
  } else if (run.was_measured) {
    trial.reason = "the program took no step, as when a batch is larger than its data";
  }
  return trial;
}

std::vector<const Trial*> Search::fitting() const {
  std::vector<const Trial*> all;
  for (const Trial& trial : trials) {
    if (trial.end == Trial::End::kFits) all.push_back(&trial);
  }
  std::ranges::sort(all, {}, &Trial::value);
  return all;
}

const Trial* Search::largest() const {
  const std::vector<const Trial*> all = fitting();
  return all.empty() ? nullptr : all.back();
}

const Trial* Search::smallest_too_large() const {
  const Trial* smallest = nullptr;
  for (const Trial& trial : trials) {
    if (trial.end == Trial::End::kRunsOut && (smallest == nullptr || trial.value < smallest->value))
      smallest = &trial;
  }
  return smallest;
}

const Trial* Search::failure() const {
  const auto found = std::ranges::find(trials, Trial::End::kFails, &Trial::end);
  return found == trials.end() ? nullptr : &*found;
}

std::optional<FitLine> slope_of(const Search& search) {
  const std::vector<const Trial*> fits = search.fitting();
  if (fits.size() < 2 || fits.front()->value == fits.back()->value) return std::nullopt;
  const Trial& top = *fits.back();
  // Between neighbours the allocator's rounding shows, and far below, the peak is another one.
  const auto is_apart = [&](const Trial* one) { return one->value * 10 <= top.value * 9; };
  const auto apart = std::ranges::find_if(fits | std::views::reverse, is_apart);
  const Trial& below = apart == fits.rend() ? *fits.front() : **apart;
  const auto rise = static_cast<double>(top.needed - below.needed);
  const Bytes noise = search.is_on_host ? pool_of(kRssPool).tolerance.allowance(top.needed) : 0;
  FitLine slope{.per_unit = rise / static_cast<double>(top.value - below.value),
                .is_flat = top.needed - fits.front()->needed <= noise};
  slope.fixed = static_cast<double>(top.needed) - (slope.per_unit * static_cast<double>(top.value));
  for (std::size_t i = 0; i < kKindNames.size() && rise > 0 && top.stage == below.stage; ++i) {
    const double share = static_cast<double>(top.kinds[i] - below.kinds[i]) / rise;
    if (share > slope.share)
      std::tie(slope.kind, slope.share) = std::pair(static_cast<Kind>(i), share);
  }
  return slope;
}

}  // namespace peakgate
