#include "analysis/figures/own_memory.h"

#include <algorithm>
#include <ranges>

namespace peakgate {

Trace without_imports(Trace trace) {
  for (std::vector<Reading>& readings : trace.pools | std::views::values) {
    for (Reading& reading : readings) {
      reading.peak -= reading.imported_at_peak;
      reading.end -= reading.imported.bytes;
      reading.blocks -= reading.imported.blocks;
    }
  }
  for (Census& census : trace.censuses) {
    for (std::vector<SiteCount>& counts : census.pools | std::views::values) {
      std::erase_if(counts, [](const SiteCount& count) { return count.is_import; });
    }
  }
  return trace;
}

Trace imports_alone(const Trace& trace) {
  Trace imports{.stretches = trace.stretches, .intervals = trace.intervals};
  for (const Reading& reading : trace.pools.at(kHeapPool)) {
    imports.pools[kHeapPool].push_back(
        {.peak = reading.imported.bytes, .end = reading.imported.bytes});
  }
  for (const Census& census : trace.censuses) {
    if (!census.pools.contains(kHeapPool)) continue;
    imports.censuses.push_back({.interval = census.interval});
    std::ranges::copy_if(census.pools.at(kHeapPool),
                         std::back_inserter(imports.censuses.back().pools[kHeapPool]),
                         &SiteCount::is_import);
  }
  return imports;
}

Bytes own_imports(const Trace& trace, const std::string& pool, const Reading& reading) {
  const Bytes inherited = trace.is_forked ? trace.pools.at(pool).front().imported.bytes : 0;
  return std::max<Bytes>(0, reading.imported.bytes - inherited);
}

}  // namespace peakgate
