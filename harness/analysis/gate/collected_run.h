// Tells a Python heap's leaks from its garbage, by a run that collects at every step.
#pragma once

#include <vector>

#include "analysis/gate/gate.h"

namespace peakgate {

/// Whether garbage may be a good part of the growth that a verdict or warning rests on.
bool may_turn_on_garbage(const Judgement& judgement, const std::vector<ProcessReport>& processes);

/// For a run that cannot be repeated: growth that would fail were it not taken for garbage, in a
/// process that has much more garbage than it had for the baseline. Null if there is none.
const Comparison* new_garbage(const Judgement& judgement,
                              const std::vector<ProcessReport>& processes,
                              const Baseline& baseline);

/// Whether a baseline could take garbage for a slope, or a slope for garbage.
bool may_misjudge_garbage(const std::vector<ProcessReport>& processes);

/// Gives each process the heap growth of its twin that collected. Levels stay as they were
/// measured, and so does growth that the twin lacks for any other reason than its collections.
void take_growth_from(const std::vector<ProcessReport>& collected,
                      std::vector<ProcessReport>& processes);

}  // namespace peakgate
