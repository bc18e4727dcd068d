// The second stage. It names what a healthy program can show too, from one process and with no
// baseline. It drops nothing: each finding stays one, or is listed with the rule that excused it.
// It never touches a level.
#pragma once

#include "analysis/finding.h"
#include "analysis/phases.h"
#include "analysis/rule.h"

namespace peakgate {

/// What a rule may look at beside its finding.
struct Context {
  const Phases& phases;
  std::map<std::string, std::vector<Growth>> drift;  // By phase.
  /// By pool and phase, less those that an earlier rule has dismissed.
  ByPool<std::map<std::string, std::vector<const Finding*>>> findings;
};

struct Excuse {
  enum class Effect : std::uint8_t {
    kNoWarning,  // Its growth is still gated.
    kDismissed,  // Neither the gate nor a later rule sees it.
    kBounded,    // The same, and it is shown as a plateau.
  };

  Rule rule;
  Effect effect;
  bool (*applies)(const Finding&, const Context&);
};

extern const Excuse kUnevenSteps, kGarbage, kPythonDrift, kWorkingMemory, kCarriedOver, kSameMemory,
    kKeptPages, kSharedTensors, kInFlight, kLazyState;
/// In the order in which they are asked.
inline constexpr std::array kExcuses{&kUnevenSteps, &kGarbage,    &kPythonDrift, &kWorkingMemory,
                                     &kCarriedOver, &kSameMemory, &kKeptPages,   &kSharedTensors,
                                     &kInFlight,    &kLazyState};

/// Takes what `detect` found, with its sites.
Shapes excuse(Shapes detected, const Trace& trace);

extern const Rule kFewLivesRule;

/// One set of shapes for all the processes of a role. `shapes` has those of each of the `lives`.
Shapes typical_shapes(std::span<const Shapes> shapes, std::span<const Trace> lives);

}  // namespace peakgate
