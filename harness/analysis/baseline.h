// What the gate compares, and how several runs become one baseline.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/finding.h"
#include "analysis/summary.h"
#include "analysis/tolerance.h"

namespace peakgate {

/// Sorts, and leaves one entry for each pool, phase and shape.
void keep_steepest(std::vector<Growth>& growth);

/// Names a site so that it is found again after its lines have moved, or its folder has.
struct SiteName {
  std::string file;  // Without its folder; for stripped code, the module.
  std::string function;
  std::string source;
  auto operator<=>(const SiteName&) const = default;
};

/// What a site held at a phase's peak or end, or gained by its growth.
struct SiteFigure {
  std::string pool;
  std::string phase;
  Measure measure = Measure::kPeak;
  SiteName name;
  Bytes bytes = 0;
  bool is_estimate = false;
  Frame place;  // Not kept in a baseline, nor compared.

  [[nodiscard]] auto key() const { return std::tie(pool, phase, measure, name); }
  bool operator==(const SiteFigure& other) const {
    return key() == other.key() && bytes == other.bytes;
  }
};

/// One process's gated figures.
struct Profile {
  std::string role;
  std::vector<EpochSummary> epochs;  // As summarize_for_gate gives them.
  std::vector<Growth> growth;
  ByPool<Bytes> spread;  // The widest disagreement between its runs, or that timing can cause.
  std::vector<SiteFigure> sites;  // Sorted. They rank a regression's, and are not gated.

  [[nodiscard]] std::set<std::string> pools() const;
  [[nodiscard]] Bytes spread_of(const std::string& pool) const;

  /// The steepest growth here that covers `other`: a leak covers an accumulation too. Zero if none.
  [[nodiscard]] Growth growth_like(const Growth& other) const;

  bool operator==(const Profile&) const = default;
};

/// How far a profile's levels may be exceeded.
class Allowances {
 public:
  /// Both must outlive this.
  Allowances(const Profile& baseline, const Tolerances& tolerances);

  /// For `pool`'s figure among the `pools` of one of the baseline's epochs or phases: the
  /// tolerance, the spread and, in resident pools, what malloc may have kept of a peak.
  [[nodiscard]] Bytes of(const ByPool<Levels>& pools, const std::string& pool,
                         Bytes Levels::* figure) const;

 private:
  const Profile& baseline_;
  const Tolerances& tolerances_;
  Bytes kept_by_malloc_ = 0;
};

struct Baseline {
  std::string name;
  std::string device;
  std::string variant;
  Environment environment;
  std::vector<Profile> processes;

  bool operator==(const Baseline&) const = default;
};

/// Each figure's highest value over the runs, with the spread. What some run lacks is left out.
/// Noisy figures are rounded up, so that they read well and seldom change. Needs one run.
std::vector<Profile> merge_runs(const std::vector<std::vector<Profile>>& runs);

/// Gives `fresh` the old figures of each pool that differs only by noise, so that recording again
/// changes no file.
void keep_old_where_only_noise_differs(Baseline& fresh, const Baseline& old,
                                       const Tolerances& tolerances);

}  // namespace peakgate
