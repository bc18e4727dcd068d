#include <algorithm>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kLeastShare{
    50,
    "The other shape has {n}% of its bytes or more, since the two are measured in different ways."};
constexpr std::array kThresholds{kLeastShare};

bool applies(const Finding& finding, const Context& context) {
  const auto& by_phase = context.findings.at(finding.pool);
  const auto in = [&](const std::string& phase, auto explains) {
    return by_phase.contains(phase) &&
           std::ranges::any_of(by_phase.at(phase), [&](const Finding* other) {
             return other->bytes * (100 / kLeastShare.value) >= finding.bytes && explains(*other);
           });
  };
  const auto has = [](Shape shape) {
    return [=](const Finding& other) { return other.shape == shape; };
  };
  if (finding.shape == Shape::kCarryOver)
    return in(finding.phase,
              [](const Finding& it) { return is_growth(it.shape) && !it.is_carried_over; });
  if (finding.shape == Shape::kPlateau)
    return std::ranges::any_of(
        by_phase, [&](const auto& pair) { return in(pair.first, has(Shape::kCarryOver)); });
  if (finding.shape != Shape::kSpike) return false;
  return (finding.phase == kUnmarkedPhase && in(kBetweenStepsPhase, has(Shape::kSpike))) ||
         in(finding.phase,
            [](const Finding& it) { return is_growth(it.shape) && !it.is_contained; });
}

}  // namespace

const Excuse kSameMemory{{"same_memory", "Another shape of the same memory says more.", R"(
Growth stands for a carry-over or a spike of its phase, and a carry-over for a plateau. A spike
between the steps stands for the one after the last. Growth itself is never excused in this way.)",
                          kThresholds},
                         Excuse::Effect::kNoWarning,
                         applies};

}  // namespace peakgate
