// A trace's sites at each phase's peak and end.
#pragma once

#include <vector>

#include "analysis/finding.h"

namespace peakgate {

/// What the sites of one pool held at one phase's peak or end. `heap` is above the starting level,
/// and kWholeHeap is not.
struct SiteLevels {
  std::string pool;
  std::string phase;
  int epoch = 0;
  Measure measure = Measure::kPeak;
  Attribution held;  // Every site, by size.

  [[nodiscard]] Bytes total() const;
};

/// Of a trace that is without its imports.
std::vector<SiteLevels> site_levels(const Trace& trace);

/// The lines that imported most, from the trace as it was measured.
SiteLevels import_sites(const Trace& trace);

/// Leaves the first few sites, and none that is small beside the first. They are in order of gain.
void keep_telling_sites(std::vector<Site>& sites);

}  // namespace peakgate
