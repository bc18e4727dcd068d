#pragma once

#include <map>
#include <string>

#include "analysis/pools.h"
#include "record/heap_allowance.h"

namespace peakgate {

/// The rise that fails wherever in a run it happens.
inline constexpr Tolerance kWholeRunTolerance{.share = 0.10, .floor = (32 << 20) - 1};

/// By pool family, as the table of pools has them until a suite file changes them.
struct Tolerances {
  Tolerances() {
    for (const Pool& pool : pool_table()) by_family[pool.name] = pool.tolerance;
  }

  std::map<std::string, Tolerance, std::less<>> by_family;

  /// An interpreter's heap moves with a progress bar or a log line. The suite file sets both heaps.
  Tolerance python_heap{.share = 0.05, .floor = 1 << 20, .growth = record::kPythonHeapAllowance};

  [[nodiscard]] Tolerance of(const std::string& pool, bool is_python = false) const {
    if (is_python && pool == kHeapPool) return python_heap;
    const auto found = by_family.find(pool_family(pool));
    return found == by_family.end() ? pool_of(pool).tolerance : found->second;
  }
};

}  // namespace peakgate
