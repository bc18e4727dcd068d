// How the probe has a watch's stacks put into words: it runs `peakgate` with this one argument, and
// gives it a log as its input. A change to the entries or their packing needs a new number here.
#pragma once

namespace peakgate::record {

inline constexpr const char* kSitesVerb = "--sites-for-probe-v2";
inline constexpr int kMostSitesShown = 5;

}  // namespace peakgate::record
