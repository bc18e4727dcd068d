#include "analysis/sites/stack_gains.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace peakgate {
namespace {

/// A small early block that was sampled stands for a MiB, so its release could cancel a whole pile
/// on its line. Such losses count only as far as the exact gain bears them out.
void limit_losses(const std::set<StackGain*>& rough, const StackGains& gains, Bytes exact) {
  Bytes lost = 0;
  for (const StackGain* gain : rough) lost -= std::min<Bytes>(gain->early, 0);
  Bytes missing = exact;
  for (const StackGain& gain : gains | std::views::values) missing -= gain.bytes();
  if (lost == 0 || missing <= 0) return;
  const double borne_out =
      1 - (static_cast<double>(std::min(missing, lost)) / static_cast<double>(lost));
  for (StackGain* gain : rough) {
    if (gain->early < 0) gain->early = std::llround(static_cast<double>(gain->early) * borne_out);
  }
}

}  // namespace

StackGains stack_gains(const Holdings& later, const Holdings& earlier, Bytes exact) {
  StackGains gains;
  std::set<StackGain*> rough;
  const auto add = [&](const SiteCount& count, Bytes bytes) -> StackGain& {
    StackGain& gain = gains[count.origin.get()];
    (count.is_early ? gain.early : gain.other) += bytes;
    if (count.is_estimate && count.is_early) rough.insert(&gain);
    gain.is_estimate |= count.is_estimate && !count.is_early;
    return gain;
  };
  for (const SiteCount& count : later.counts) {
    add(count, count.*later.figure).passing += count.*later.figure - count.last_step;
  }
  for (const SiteCount& count : earlier.counts) add(count, -(count.*earlier.figure));
  for (StackGain* gain : rough) gain->is_estimate |= gain->early != 0;
  limit_losses(rough, gains, exact);
  return gains;
}

}  // namespace peakgate
