// Which lines allocated the memory. A level's sites are those of one census, and a finding's are
// the difference between two. A site never changes a level or a slope.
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

/// Gives each finding the sites that gained its memory, with what they gained.
void find_sites_behind(std::vector<Finding>& findings, const Trace& trace);

/// Leaves the first few sites, and none that is small beside the first. They are in order of gain.
void keep_telling_sites(std::vector<Site>& sites);

}  // namespace peakgate
