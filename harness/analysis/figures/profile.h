// What the gate compares: the figures of one process, or of a whole tree of them. The levels in
// this folder are plain peaks and ends. They need no shape to be found, and no rule excuses one.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/figures/summary.h"
#include "analysis/finding.h"
#include "analysis/peak/composition.h"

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

/// What in one pool turns on chance, or on the run's length, and not on the program's needs.
struct Leeway {
  Bytes leftover = 0;   // Between the most and the least that a step leaves behind.
  Bytes work = 0;       // Between the most and the least that a step takes.
  Bytes in_flight = 0;  // The batches that may wait in a worker until they are sent.
  Bytes warm_up = 0;    // What grew, and then stopped.
  Bytes garbage = 0;    // What only awaited Python's collector.
  bool operator==(const Leeway&) const = default;
};

inline constexpr auto kLeewayParts =
    std::to_array<std::pair<const char*, Bytes Leeway::*>>({{"leftover", &Leeway::leftover},
                                                            {"work", &Leeway::work},
                                                            {"in_flight", &Leeway::in_flight},
                                                            {"warm_up", &Leeway::warm_up},
                                                            {"garbage", &Leeway::garbage}});

ByPool<Leeway> leeway_in(const Trace& trace, const Shapes& shapes);

/// Empty if the steps are of a few sizes only, as with a short last batch.
std::string order_of_steps(const Trace& trace);

inline constexpr const char* kAnyOrder = "varies";

struct Profile {
  std::string role;
  Epochs epochs;  // As summarize_for_gate gives them; none for a tree, or a helper with no tensors.
  Epochs whole;   // As summarize_whole gives them; none in a baseline of format 1.
  std::vector<Growth> growth;  // As keep_steepest leaves it.
  ByPool<Leeway> leeway;
  std::string order;  // Where steps differ in size, a digest of their ups and downs, or kAnyOrder.
  Mapped mapped{};
  std::vector<SiteFigure> sites;  // Sorted. They rank a regression's, and are not gated.
  ByPool<Composition> peaks;      // They explain a regression, and are not gated either.

  [[nodiscard]] std::set<std::string> pools() const;
  [[nodiscard]] Leeway leeway_of(const std::string& pool) const;

  /// The steepest growth here that covers `other`: a leak covers an accumulation too. Zero if none.
  [[nodiscard]] Growth growth_like(const Growth& other) const;

  /// Takes each of the other's figures that is higher, and the epochs and phases that only it has.
  void raise_to(const Profile& other);

  bool operator==(const Profile&) const = default;
};

/// A baseline belongs to a GPU model, not to its slot. So this gives the profile's CUDA devices, in
/// order, the numbers of those among `pools`. Unchanged if they are not equally many.
Profile with_cuda_numbered_as(const Profile& profile, const std::set<std::string>& pools);

/// The same, numbered from 0.
Profile with_cuda_numbered_from_zero(const Profile& profile);

/// Calls `visit` with the pools of each epoch, and of each phase.
template <typename SomeEpochs, typename Visit>
void for_each_place(SomeEpochs& epochs, Visit visit) {
  for (auto& epoch : epochs) {
    visit(epoch.pools);
    for (auto& phase : epoch.phases) visit(phase.pools);
  }
}

}  // namespace peakgate
