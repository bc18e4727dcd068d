// What a tensor pool's peak is made of, by kind and by module. Either adds up to the peak.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/measurement.h"
#include "analysis/peak/kinds.h"

namespace peakgate {

struct ByKind : std::array<Bytes, kKindNames.size()> {
  using array::operator[];
  Bytes& operator[](Kind kind) { return at(static_cast<std::size_t>(kind)); }
  Bytes operator[](Kind kind) const { return at(static_cast<std::size_t>(kind)); }
  [[nodiscard]] Bytes total() const;
};

/// What a module holds itself, without those inside it.
struct ModuleShare {
  std::string name;  // With `*` for the number of a repeated layer. Empty for what is in no module.
  ByKind kinds{};
  /// For each kind, the model's line that made the most. Not kept in a baseline, nor compared.
  std::array<Frame, kKindNames.size()> places;

  bool operator==(const ModuleShare& other) const {
    return name == other.name && kinds == other.kinds;
  }
};

struct Composition {
  ByKind kinds{};
  std::vector<ModuleShare> modules;  // The largest first.
  std::vector<Bytes> levels;         // The pool through the peak step, at up to 64 points.
  bool has_backward = false;
  bool recomputes = false;

  // The rest is not kept in a baseline, nor compared.
  Moment moment;
  std::string stage;             // "forward", "backward", "optimizer" or "other".
  std::string module;            // In which the peak was reached, with its numbers.
  std::vector<ByKind> timeline;  // At up to 400 points, each the highest of its time.
  Remark advice;

  bool operator==(const Composition& other) const {
    return kinds == other.kinds && modules == other.modules && levels == other.levels &&
           has_backward == other.has_backward && recomputes == other.recomputes;
  }
};

/// For each tensor pool of whose peak the probe has followed most.
ByPool<Composition> compositions_of(const Trace& trace);

struct LiveTensor {
  const StepTensor* tensor;
  Nature nature;
  std::string module;  // As in ModuleShare.
};

/// The remedy that could save most, with that amount; none if it is small, or there is no sure one.
Remark advice_on_peak(const Composition& peak, std::span<const LiveTensor> live);

/// One kind's part of a peak, beside an earlier peak's.
struct KindChange {
  Kind kind = Kind::kOther;
  Bytes bytes = 0;
  Bytes change = 0;
  std::string module;   // With those inside it, it has most of the change, or else of the bytes.
  Bytes of_module = 0;  // Its change, or else its bytes.
  Frame place;
};

/// Each kind that either has, by its rise and then its size. The changes add up to the peak's.
std::vector<KindChange> kinds_beside(const Composition& now, const Composition* before);

}  // namespace peakgate
