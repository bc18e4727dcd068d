#include "analysis/coverage.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/by_role.h"
#include "analysis/roles.h"
#include "support/text.h"

namespace peakgate {
namespace {

std::string first_pool_not_in(const Profile& profile, const Profile& other) {
  const std::set<std::string> others = other.pools();
  for (const std::string& pool : profile.pools()) {
    if (!others.contains(pool)) return pool;
  }
  return "";
}

std::string missing_from_profile(const ProcessReport& process, const Profile& expected) {
  const Profile& measured = process.profile;
  if (measured.whole.empty() && !expected.whole.empty())
    return "an earlier release measured it, and not the whole run";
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
      if (!has_steps.contains(phase.name))
        return fmt::format("there is no phase '{}', which the baseline has", phase.name);
      if (phase.steps > 0 && !has_steps[phase.name] && phase.name != kSetupPhase) {
        return fmt::format("'{}' has no steps, and it has in the baseline", phase.name);
      }
    }
  }
  const std::string pool = first_pool_not_in(expected, measured);
  return pool.empty() ? "" : fmt::format("pool {} is in the baseline but was not measured", pool);
}

/// The first reason that `check` gives for a process that trains in the baseline.
template <typename Check>
std::string first_reason(const std::vector<ProcessReport>& processes, const Baseline& baseline,
                         Check check) {
  const ByRole measured(processes);
  for (const Profile& expected : baseline.processes) {
    const ProcessReport* process = measured[expected.role];
    const std::string reason =
        process != nullptr && is_needed_role(expected.role) ? check(*process, expected) : "";
    if (reason.empty()) continue;
    return expected.role == kMainRole ? reason
                                      : fmt::format("process {}: {}", expected.role, reason);
  }
  return "";
}

}  // namespace

bool is_hardly_any(std::int64_t steps, std::int64_t usual) {
  constexpr std::int64_t kEnough = 10;
  return steps < std::min(usual, kEnough);
}

std::string too_few_steps(const std::vector<ProcessReport>& processes, const Baseline& baseline) {
  return first_reason(processes, baseline,
                      [](const ProcessReport& process, const Profile& expected) {
                        const auto [phase, usual] = main_steps(expected.epochs);
                        std::int64_t steps = 0;
                        for (const EpochSummary& epoch : process.profile.epochs) {
                          if (const PhaseSummary* twin = epoch.find_phase(phase))
                            steps += twin->steps;
                        }
                        if (!is_hardly_any(steps, usual)) return std::string();
                        return fmt::format("it hardly trained: '{}' has {}, and {} in the baseline",
                                           phase, count_of(steps, "step"), usual);
                      });
}

std::string missing_from_run(const std::vector<ProcessReport>& processes,
                             const Baseline& baseline) {
  const ByRole measured(processes);
  for (const Profile& expected : baseline.processes) {
    if (is_needed_role(expected.role) && measured[expected.role] == nullptr) {
      return fmt::format("process {} is in the baseline but was not measured", expected.role);
    }
  }
  return first_reason(processes, baseline, missing_from_profile);
}

std::string missing_from_baseline(const std::vector<ProcessReport>& processes,
                                  const Baseline& baseline) {
  const ByRole profiles(baseline.processes);
  for (const ProcessReport& process : processes) {
    const Profile* expected = profiles[process.role()];
    const std::string pool =
        expected == nullptr ? "" : first_pool_not_in(process.profile, *expected);
    if (pool.empty()) continue;
    return fmt::format("the baseline has no pool {}{}", pool,
                       process.role() == kMainRole ? "" : " for " + process.role());
  }
  return "";
}

}  // namespace peakgate
