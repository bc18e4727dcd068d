#include "analysis/coverage.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/by_role.h"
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
  // One comes and goes with the size of a step, and the other with a framework's release.
  const auto is_optional = [&](const PhaseSummary& phase) {
    return phase.name == kBetweenStepsPhase ||
           (phase.name == kEpochEndPhase && process.sources.is_framework());
  };
  if (measured.epochs.size() < expected.epochs.size()) {
    return fmt::format("fewer epochs than the baseline: {} of {}", measured.epochs.size(),
                       expected.epochs.size());
  }
  for (std::size_t i = 0; i < expected.epochs.size(); ++i) {
    const EpochSummary& epoch = measured.epochs[i];
    for (const PhaseSummary& phase : expected.epochs[i].phases) {
      const PhaseSummary* twin = epoch.find_phase(phase.name);
      if (is_optional(phase)) continue;
      if (twin == nullptr) {
        return fmt::format("epoch {} has no phase '{}', which the baseline has", i, phase.name);
      }
      if (twin->steps < phase.steps) {
        return fmt::format("epoch {} was cut short: '{}' has {}, and {} in the baseline", i,
                           phase.name, count_of(twin->steps, "step"), phase.steps);
      }
    }
  }
  const std::string pool = first_pool_not_in(expected, measured);
  return pool.empty() ? "" : fmt::format("pool {} is in the baseline but was not measured", pool);
}

/// A helper may have nothing to do, as with a warm cache, and a worker that is only peeked at may
/// be ended before it begins.
bool is_optional_role(const std::string& role) {
  return role.ends_with("helper") || role.find("eval/") != std::string::npos;
}

std::string in_process(const std::string& role, const std::string& reason) {
  return role == kMainRole ? reason : fmt::format("process {}: {}", role, reason);
}

}  // namespace

std::string missing_from_run(const std::vector<ProcessReport>& processes,
                             const Baseline& baseline) {
  const ByRole measured(processes);
  for (const Profile& expected : baseline.processes) {
    const ProcessReport* process = measured[expected.role];
    if (process == nullptr) {
      if (is_optional_role(expected.role)) continue;
      return fmt::format("process {} is in the baseline but was not measured", expected.role);
    }
    const std::string reason = missing_from_profile(*process, expected);
    if (!reason.empty()) return in_process(expected.role, reason);
  }
  return "";
}

std::string missing_from_baseline(const std::vector<ProcessReport>& processes,
                                  const Baseline& baseline) {
  const ByRole profiles(baseline.processes);
  for (const ProcessReport& process : processes) {
    const Profile* expected = profiles[process.role()];
    if (expected == nullptr) return fmt::format("the baseline has no process {}", process.role());
    const std::string pool = first_pool_not_in(process.profile, *expected);
    if (!pool.empty()) return in_process(process.role(), "the baseline has no pool " + pool);
  }
  return "";
}

}  // namespace peakgate
