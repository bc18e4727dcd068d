#include "analysis/gate/coverage.h"

#include <algorithm>

#include "analysis/gate/rules.h"
#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "support/text.h"

namespace peakgate {
namespace {

constexpr Threshold kEnoughSteps{
    10, "It needs {n} training steps, or as many as the baseline has, since fewer show no growth."};
constexpr std::array kThresholds{kEnoughSteps};

std::set<std::string> pools_not_in(const Profile& profile, const Profile& other) {
  std::set<std::string> pools = profile.pools();
  for (const std::string& pool : other.pools()) pools.erase(pool);
  return pools;
}

Remark missing_from_profile(const ProcessReport& process, const Profile& expected,
                            const ByPool<std::string>& unmeasured) {
  const Profile& measured = process.profile;
  if (measured.whole.empty() && !expected.whole.empty()) return say::kNoWholeRun();
  // One comes and goes with the size of a step, and the other with a framework's release.
  const auto is_optional = [&](const PhaseSummary& phase) {
    return phase.is_optional || phase.name == kBetweenStepsPhase ||
           (phase.name == kEpochEndPhase && process.sources.is_framework());
  };
  std::map<std::string, bool> has_steps;
  for (const EpochSummary& epoch : measured.epochs) {
    for (const PhaseSummary& phase : epoch.phases) has_steps[phase.name] |= phase.steps > 0;
  }
  for (const EpochSummary& epoch : expected.epochs) {
    for (const PhaseSummary& phase : epoch.phases) {
      if (is_optional(phase)) continue;
      if (!has_steps.contains(phase.name)) return say::kNoPhase(phase.name);
      if (phase.steps > 0 && !has_steps[phase.name] && phase.name != kSetupPhase) {
        return say::kNoSteps(phase.name);
      }
    }
  }
  std::set<std::string> pools = pools_not_in(expected, measured);
  std::erase_if(pools, [&](const std::string& pool) {
    return pool_of(pool).may_be_absent && !unmeasured.contains(std::string(pool_family(pool)));
  });
  return pools.empty() ? Remark{} : say::kNoPool(*pools.begin());
}

/// The first reason that `check` gives for a process that trains in the baseline.
template <typename Check>
Remark first_reason(const std::vector<ProcessReport>& processes, const Baseline& baseline,
                    Check check) {
  const ByRole measured(processes);
  for (const Profile& expected : baseline.processes) {
    const ProcessReport* process = measured[expected.role];
    Remark reason =
        process != nullptr && is_needed_role(expected.role) ? check(*process, expected) : Remark{};
    if (reason.empty()) continue;
    if (expected.role != kMainRole) reason.text = "process " + expected.role + ": " + reason.text;
    return reason;
  }
  return {};
}

}  // namespace

const Rule kCoverageRule{"coverage", "A run that covers less than its baseline cannot pass.", R"(
It must have each process that trains, each phase and each pool that the baseline has, or it is
unjudged. `between_steps`, a framework's `epoch_end`, and a phase that only some runs of `update` had
may come and go. So may `pinned` and `cuda:N/other`, which a process lacks if it has none. They, and
tensors on a device, rise from nothing if the baseline did not use them, and are not judged if it is
from before they were measured. Any other new pool gets a note, and only its growth is judged.)",
                         kThresholds};

bool is_hardly_any(std::int64_t steps, std::int64_t usual) {
  return steps < std::min(usual, kEnoughSteps.value);
}

Remark too_few_steps(const std::vector<ProcessReport>& processes, const Baseline& baseline) {
  return first_reason(processes, baseline,
                      [](const ProcessReport& process, const Profile& expected) {
                        const auto [phase, usual] = main_steps(expected.epochs);
                        std::int64_t steps = 0;
                        for (const EpochSummary& epoch : process.profile.epochs) {
                          if (const PhaseSummary* twin = epoch.find_phase(phase))
                            steps += twin->steps;
                        }
                        if (!is_hardly_any(steps, usual)) return Remark{};
                        return say::kHardlyTrained(phase, count_of(steps, "step"), usual);
                      });
}

Remark missing_from_run(const std::vector<ProcessReport>& processes,
                        const ByPool<std::string>& unmeasured, const Baseline& baseline) {
  const ByRole measured(processes);
  for (const Profile& expected : baseline.processes) {
    if (is_needed_role(expected.role) && measured[expected.role] == nullptr) {
      return say::kNoProcess(expected.role);
    }
  }
  return first_reason(processes, baseline,
                      [&](const ProcessReport& process, const Profile& expected) {
                        return missing_from_profile(process, expected, unmeasured);
                      });
}

std::vector<Remark> missing_from_baseline(const std::vector<ProcessReport>& processes,
                                          const Baseline& baseline) {
  const ByRole profiles(baseline.processes);
  std::set<std::string> pools;
  for (const ProcessReport& process : processes) {
    if (const Profile* expected = profiles[process.role()])
      pools.merge(pools_not_in(process.profile, *expected));
  }
  std::vector<Remark> notes;
  std::ranges::transform(pools, std::back_inserter(notes), say::kNewPool);
  if (!baseline.has_whole_run()) notes.push_back(say::kOldBaseline());
  return notes;
}

}  // namespace peakgate
