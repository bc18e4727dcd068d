// A trace's peaks and end levels, by epoch and phase.
#pragma once

#include <string>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

struct Levels {
  Bytes peak = 0;
  Bytes end = 0;
  bool operator==(const Levels&) const = default;
};

struct PhaseSummary {
  std::string name;
  std::int64_t steps = 0;
  ByPool<Levels> pools;
  bool operator==(const PhaseSummary&) const = default;
};

struct EpochSummary {
  std::int64_t steps = 0;  // In all its phases.
  ByPool<Levels> pools;
  std::vector<PhaseSummary> phases;  // In the order in which they first began.

  [[nodiscard]] const PhaseSummary* find_phase(const std::string& name) const;
  bool operator==(const EpochSummary&) const = default;
};

/// Each pool at the end of the first step, when lazy set-up is over. With no steps, at the end of
/// `setup`.
ByPool<Bytes> starting_levels(const Trace& trace);

/// Absolute figures. Epoch 0 includes `setup`.
std::vector<EpochSummary> summarize(const Trace& trace);

/// The figures that a baseline holds. `setup` has only tensor pools and is not part of its epoch's
/// own figures, and the pools that are judged above the start have it taken off.
std::vector<EpochSummary> summarize_for_gate(const Trace& trace);

/// The phase whose steps are the run's usual work: "train", or else the one with the most steps.
/// Empty if there are no steps.
std::string main_phase(const Trace& trace);

}  // namespace peakgate
