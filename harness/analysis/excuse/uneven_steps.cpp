#include <algorithm>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kMostTimes{4,
                               "Growth up to {n} times the difference between the phase's largest "
                               "and smallest step is excused, since holes reach three times that."};
constexpr std::array kThresholds{kMostTimes};

/// How much more the largest of a phase's steps takes, and gives back, than the smallest.
Bytes unevenness_of_steps(const Phases& phases, const std::string& pool, const std::string& phase) {
  const std::vector<Reading>& readings = phases.trace().pools.at(pool);
  std::vector<Bytes> work;
  for (const std::size_t i : phases[phase].intervals) {
    if (i == 0 || !phases.trace().intervals[i].at_step_end) continue;
    work.push_back(readings[i].peak - std::max(readings[i].end, readings[i - 1].end));
  }
  return work.empty() ? 0 : std::ranges::max(work) - std::ranges::min(work);
}

bool applies(const Finding& finding, const Context& context) {
  if (pool_of(finding.pool).symptom_of.empty() || !is_growth(finding.shape)) return false;
  Bytes unevenness = 0;
  for (const auto& [pool, readings] : context.phases.trace().pools) {
    if (!is_cause_pool(pool) || is_device_pool(pool) != is_device_pool(finding.pool)) continue;
    unevenness += unevenness_of_steps(context.phases, pool, finding.phase);
  }
  return finding.bytes <= kMostTimes.value * unevenness;
}

}  // namespace

const Excuse kUnevenSteps{
    {"uneven_steps", "Pages rise and fall at random under steps of different sizes.", R"(
Such steps leave holes that the next does not fit. This excuses growth in resident and reserved
memory only, whose levels are still gated.)",
     kThresholds},
    Excuse::Effect::kDismissed,
    applies};

}  // namespace peakgate
