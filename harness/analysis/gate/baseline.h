// How several runs become one baseline.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/figures/profile.h"
#include "analysis/gate/tolerance.h"

namespace peakgate {

struct Baseline {
  std::string name;
  std::string device;
  std::string variant;
  Environment environment;
  Environment packages;
  Environment workload;  // "command" and "batch". They are not gated.
  std::vector<Profile> processes;
  std::vector<Profile> trees;      // One for each node.
  std::set<std::string> families;  // Of the pools that the release which wrote it could measure.

  /// One of format 1 has only the fine figures.
  [[nodiscard]] bool has_whole_run() const {
    return !processes.empty() && !processes[0].whole.empty();
  }
  /// Whether it would have the pool if the program had.
  [[nodiscard]] bool knows(const std::string& pool) const {
    return has_whole_run() && families.contains(std::string(pool_family(pool)));
  }
  bool operator==(const Baseline&) const = default;
};

/// The part of a disagreement between runs that can be noise.
Bytes bounded_spread(const std::string& pool, Bytes figure, Bytes disagreement);

/// Each figure's highest value over the runs that have it, with its spread. Noisy figures are
/// rounded up, so that they read well and seldom change.
std::vector<Profile> merge_runs(const std::vector<std::vector<Profile>>& runs);

/// Gives `fresh` the old figures of each pool that differs only by noise, so that recording again
/// changes no file.
void keep_old_where_only_noise_differs(Baseline& fresh, const Baseline& old,
                                       const Tolerances& tolerances);

}  // namespace peakgate
