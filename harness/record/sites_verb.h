// How the probe has a watch's stacks put into words: it runs `peakgate` with this one argument, and
// gives it entries of layout.h as its input. A change to those entries needs a new number here.
#pragma once

namespace peakgate::record {

inline constexpr const char* kSitesVerb = "--sites-for-probe-v1";
inline constexpr int kMostSitesShown = 5;

}  // namespace peakgate::record
