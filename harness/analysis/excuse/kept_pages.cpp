#include <ranges>

#include "analysis/excuse/excuse.h"

namespace peakgate {
namespace {

constexpr Threshold kMostTimes{2,
                               "A leak up to {n} times the run's piles and garbage is excused, "
                               "since the next pile may not fit the same pages."};
constexpr std::array kThresholds{kMostTimes};

bool applies(const Finding& finding, const Context& context) {
  if (finding.shape != Shape::kLeak || pool_of(finding.pool).symptom_of.empty()) return false;
  Bytes piled = 0;
  for (const auto& [pool, by_phase] : context.findings) {
    if (!is_cause_pool(pool) || is_device_pool(pool) != is_device_pool(finding.pool)) continue;
    for (const Finding* pile : by_phase | std::views::values | std::views::join) {
      if (pile->shape == Shape::kAccumulation || pile->is_garbage()) piled += pile->bytes;
    }
  }
  return finding.bytes <= kMostTimes.value * piled;
}

}  // namespace

const Excuse kKeptPages{
    {"kept_pages", "An allocator keeps the pages of a pile that has been freed.", R"(
They look like a leak in resident or reserved memory. The pile is reported in its own pool, and the
levels are still gated.)",
     kThresholds},
    Excuse::Effect::kDismissed,
    applies};

}  // namespace peakgate
