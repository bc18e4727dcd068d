// A trace's peaks and end levels, by epoch and phase, with what its imports took apart.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/finding.h"

namespace peakgate {

struct Figure {
  Bytes bytes =
      0;  // What is judged: without the starting level, or the imports, where those are apart.
  Bytes real = 0;    // With them.
  Bytes spread = 0;  // How far the runs of `update` were below it.

  static Figure of(Bytes bytes) { return {.bytes = bytes, .real = bytes}; }
  [[nodiscard]] Bytes apart() const { return real - bytes; }

  void raise_to(const Figure& other) {
    if (std::tie(other.bytes, other.real) > std::tie(bytes, real)) *this = other;
  }
  bool operator==(const Figure&) const = default;
};

struct Levels {
  Figure peak;
  Figure end;

  Figure& operator[](Measure measure) { return measure == Measure::kPeak ? peak : end; }
  const Figure& operator[](Measure measure) const { return measure == Measure::kPeak ? peak : end; }
  bool operator==(const Levels&) const = default;
};

inline constexpr std::array kLevelMeasures{Measure::kPeak, Measure::kEnd};

struct PhaseSummary {
  std::string name;
  std::int64_t steps = 0;
  ByPool<Levels> pools;
  bool is_optional = false;  // Some run of `update` never had it.
  bool operator==(const PhaseSummary&) const = default;
};

struct EpochSummary {
  std::int64_t steps = 0;  // In all its phases.
  ByPool<Levels> pools;
  std::vector<PhaseSummary> phases;  // In the order in which they first began. Add one by phase().
  std::map<std::string, std::size_t> places;

  PhaseSummary& phase(const std::string& name);
  [[nodiscard]] const PhaseSummary* find_phase(const std::string& name) const;
  bool operator==(const EpochSummary&) const = default;
};

using Epochs = std::vector<EpochSummary>;

/// The phases around the training, which are no part of an epoch's gated figures.
inline bool is_outer_phase(const std::string& name) {
  return name == kSetupPhase || name == kImportsPhase || name == kTeardownPhase;
}

/// Levels and sites are the program's own. Each reading still says what was taken off it.
Trace without_imports(Trace trace);

/// The heap of the imports alone.
Trace imports_alone(const Trace& trace);

/// The rest of `rss` is the libraries' files, whose pages come and go with the kernel's cache.
inline bool has_imports_figure(const std::string& pool) {
  return pool == kHeapPool || pool == kPrivatePool;
}

/// What a reading has of imports that this process made, and did not get by a fork.
Bytes own_imports(const Trace& trace, const std::string& pool, const Reading& reading);

/// Each pool at the end of the first step, when lazy set-up is over. With no steps, at the end of
/// `setup`.
ByPool<Bytes> starting_levels(const Trace& trace);

/// Absolute figures. Epoch 0 includes `setup`.
Epochs summarize(const Trace& trace);

/// The fine figures, of a trace that is without its imports. `setup` has only tensor pools, and the
/// pools that are judged above the start have it taken off.
Epochs summarize_for_gate(const Trace& trace);

/// The figures of the whole run, of such a trace: every interval is in a phase, and no start is
/// taken off. Epoch 0 has all the outer phases.
Epochs summarize_whole(const Trace& trace);

/// Each interval's phase among those figures.
std::vector<std::string> whole_phases(const Trace& trace);

/// The phase whose steps are the run's usual work: "train", or else the one with the most steps.
/// Empty if there are no steps.
std::string main_phase(const Trace& trace);

/// The same from the figures, with its steps in all the epochs.
std::pair<std::string, std::int64_t> main_steps(const Epochs& epochs);

}  // namespace peakgate
