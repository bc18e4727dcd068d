#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kMostShare{150,
                               "Growth up to {n}% of what was collected is garbage, since some is "
                               "still waiting when the run ends."};
constexpr std::array kThresholds{kMostShare};

bool applies(const Finding& finding, const Context& context) {
  if (finding.pool != kHeapPool || !is_growth(finding.shape)) return false;
  const Phases& phases = context.phases;
  const auto steps = static_cast<double>(phases.steps_for(finding.phase));
  const auto garbage = static_cast<double>(phases.trace().garbage.in_levels());
  return garbage > 0 && finding.bytes_per_step * steps <= kMostShare.value / 100.0 * garbage;
}

}  // namespace

const Excuse kGarbage{{kGarbageRule, "Growth of a heap only awaits Python's collector.", R"(
Libraries leave cycles at each step, such as closed figures, and when those are collected is chance.
The evidence is what the collector frees of blocks born after the first step. Garbage neither fails
nor becomes a slope that the baseline accepts, so the same objects fail if they are really kept.)",
                       kThresholds},
                      Excuse::Effect::kNoWarning,
                      applies};

}  // namespace peakgate
