#include "analysis/gate/collected_run.h"

#include <algorithm>

#include "analysis/roles.h"
#include "analysis/sites/site_growth.h"

namespace peakgate {
namespace {

double per_step(Bytes bytes, const Profile& profile) {
  return static_cast<double>(bytes) /
         static_cast<double>(std::max<std::int64_t>(1, main_steps(profile.epochs).second));
}

double steepest_in_heap(const ProcessReport& process) {
  double steepest = 0;
  for (const Finding& growth : process.shapes.growth) {
    if (growth.pool == kHeapPool) steepest = std::max(steepest, growth.bytes_per_step);
  }
  return steepest;
}

/// Puts the items of `others` that `is_about_heap` chooses in the place of its own.
template <typename Item>
void exchange(std::vector<Item>& own, const std::vector<Item>& others, auto is_about_heap) {
  std::erase_if(own, is_about_heap);
  std::ranges::copy_if(others, std::back_inserter(own), is_about_heap);
}

}  // namespace

bool may_turn_on_garbage(const Judgement& judgement, const std::vector<ProcessReport>& processes) {
  const ByRole by_role(processes);
  const auto is_in_doubt = [&](const Comparison& one) {
    const ProcessReport* process = by_role[one.process];
    if (process == nullptr || one.pool != kHeapPool) return false;
    const auto rise = static_cast<double>(one.rise());
    if (one.measure == Measure::kGrowth)
      return per_step(process->garbage.possible, process->profile) * 4 >= rise;
    return !one.is_whole && process->garbage.possible > 2 * process->garbage.sure &&
           static_cast<double>(process->garbage.possible) * 4 >= rise;
  };
  // What fails in tensors does so whatever the heap does.
  if (std::ranges::any_of(judgement.regressions, is_tensor_pool, &Comparison::pool)) return false;
  return !judgement.garbage.empty() || std::ranges::any_of(judgement.regressions, is_in_doubt) ||
         std::ranges::any_of(judgement.warnings, is_in_doubt);
}

const Comparison* new_garbage(const Judgement& judgement,
                              const std::vector<ProcessReport>& processes,
                              const Baseline& baseline) {
  const auto garbage_in = [](const Profile* profile) {
    return profile == nullptr ? 0 : per_step(profile->leeway_of(kHeapPool).garbage, *profile);
  };
  const ByRole measured(processes);
  const ByRole expected(baseline.processes);
  const auto found = std::ranges::find_if(judgement.garbage, [&](const Comparison& one) {
    return one.excess() > 0 &&
           garbage_in(&measured[one.process]->profile) > 2 * garbage_in(expected[one.process]);
  });
  return found == judgement.garbage.end() ? nullptr : &*found;
}

bool may_misjudge_garbage(const std::vector<ProcessReport>& processes) {
  constexpr double kLeastThatMatters = 256;
  return std::ranges::any_of(processes, [](const ProcessReport& process) {
    const double accepted =
        std::min(steepest_in_heap(process), per_step(process.garbage.possible, process.profile));
    return std::max(accepted, process.shapes.drift_in_doubt) >= kLeastThatMatters;
  });
}

void take_growth_from(const std::vector<ProcessReport>& collected,
                      std::vector<ProcessReport>& processes) {
  const ByRole twins(collected);
  for (ProcessReport& process : processes) {
    const ProcessReport* twin = twins[process.role()];
    if (twin == nullptr || process.garbage.possible == 0) continue;
    const bool is_as_long =
        main_steps(twin->profile.epochs).second * 2 >= main_steps(process.profile.epochs).second;
    const double lost = steepest_in_heap(process) - steepest_in_heap(*twin);
    if (!is_as_long || lost > 2 * per_step(twin->garbage.sure, twin->profile)) continue;

    const auto grows_in_heap = [](const Finding& one) {
      return one.pool == kHeapPool && is_growth(one.shape);
    };
    exchange(process.shapes.growth, twin->shapes.growth, grows_in_heap);
    exchange(process.shapes.findings, twin->shapes.findings, grows_in_heap);
    exchange(process.shapes.excused, twin->shapes.excused, grows_in_heap);
    exchange(process.site_levels, twin->site_levels,
             [](const SiteLevels& one) { return one.measure == Measure::kGrowth; });
    sort_findings(process.shapes.findings);
    process.shapes.drift = twin->shapes.drift;
    process.garbage.sure = process.garbage.possible =
        std::min(process.garbage.possible, twin->garbage.sure);
    process.profile.leeway[kHeapPool].garbage = process.garbage.sure;
    process.profile.growth = accepted_growth(process.shapes);
    process.profile.sites = site_figures(process);
  }
}

}  // namespace peakgate
