// How far each of a baseline's levels may be exceeded. docs/gate.md has the figures.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/gate/baseline.h"
#include "analysis/gate/comparison.h"
#include "analysis/gate/tolerance.h"

namespace peakgate {

/// What is known of a run and its baseline beside their figures.
struct Terms {
  const Tolerances* tolerances = nullptr;
  const Baseline* baseline = nullptr;
  bool is_python = false;
  bool is_same_software = true;
  bool is_partial = false;  // It did not complete, or hardly trained, so its phases are in doubt.
  bool has_first_workers = false;  // The baseline has none.
  /// For `main`: the work of workers that are gone. For a tree: what accepted growth has added.
  ByPool<Bytes> credit;
  Bytes kept_by_others = 0;  // For a tree: what malloc may keep in all its processes.
};

/// Whether freed memory goes back to the kernel turns on the heap's layout, which any change of
/// build or input can flip. This is the swing of the live bytes, which are gated in their own
/// pools.
Bytes kept_by_malloc(const Profile& profile);

class Allowances {
 public:
  /// All must outlive this.
  Allowances(const Profile& run, const Profile& baseline, const Terms& terms);

  /// `at` names a figure of the run. It is held to its like in `expected`, which are the pools of a
  /// phase of the baseline's epoch `twin`, or of that epoch.
  [[nodiscard]] Bytes of(const Comparison& at, const ByPool<Levels>& expected, int twin) const;

  /// With no credit of any kind.
  [[nodiscard]] Bytes tolerance(const Comparison& at, const Figure& expected) const;

  /// Steps of many sizes have come in another order, so the largest may be in any epoch.
  [[nodiscard]] bool is_reordered() const { return is_reordered_; }

  /// What the growth that the baseline accepts has added by the end of a longer run.
  [[nodiscard]] Bytes for_longer_run(const std::string& pool) const;

  [[nodiscard]] bool has_same_steps() const { return has_same_steps_; }

 private:
  /// A phase's steps in each epoch, added up.
  using StepCounts = std::map<std::string, std::vector<std::int64_t>>;

  [[nodiscard]] Bytes credit(const Comparison& at, const std::string& pool, const Figure& expected,
                             int twin) const;
  [[nodiscard]] Bytes below_highest(const std::string& pool, const Figure& figure) const;
  [[nodiscard]] Bytes for_more_steps(const Comparison& at, const std::string& pool, int twin) const;

  const Profile& run_;
  const Profile& baseline_;
  const Terms& terms_;
  StepCounts run_steps_;
  StepCounts baseline_steps_;
  std::vector<std::int64_t> all_run_steps_{0};
  Bytes kept_by_malloc_ = kept_by_malloc(baseline_) + terms_.kept_by_others;
  ByPool<Bytes> highest_;  // The baseline's peaks in training, among the figures of the whole run.
  std::int64_t baseline_main_steps_ = main_steps(baseline_.epochs).second;
  bool has_same_steps_ = true;
  bool is_reordered_ = false;
};

}  // namespace peakgate
