// The first stage. It finds shapes in one trace, with no baseline and no knowledge of the program,
// and does not ask whether a healthy program could show them.
#pragma once

#include "analysis/detect/step_series.h"
#include "analysis/rule.h"

namespace peakgate {

/// `findings` has every shape, by pool and phase, and `excused` the growth under the noise floor.
Shapes detect(const Trace& trace);

extern const Rule kLeakRule, kEpochLeakRule, kAccumulationRule, kCarryOverRule, kSpikeRule,
    kPlateauRule, kNoiseFloorRule;
inline constexpr std::array kDetectRules{&kLeakRule,      &kEpochLeakRule, &kAccumulationRule,
                                         &kCarryOverRule, &kSpikeRule,     &kPlateauRule,
                                         &kNoiseFloorRule};

/// A leak made by the phase's own steps, and one that shows in them wherever it is made.
std::optional<Finding> own_leak(const StepSeries& series);
std::optional<Finding> any_leak(const StepSeries& series);
/// Where a phase has just three visits, the smaller of the two gains from the floor under one to
/// that under the next. None for tensors, whose floor moves with the batch.
std::optional<Slope> lesser_of_two_gains(const StepSeries& series);
/// `found` are one pool's findings.
void add_leak_of_epochs(std::vector<Finding>& found, const Trace& trace, const std::string& pool);
std::optional<Finding> accumulation(const StepSeries& series);
std::optional<Finding> plateau(const StepSeries& series);
std::vector<Finding> find_carry_overs(const Trace& trace, const std::string& pool);
std::vector<Finding> find_spikes(const Trace& trace, const std::string& pool);
bool is_above_noise(const Finding& finding);

/// The phase whose blocks are most held into later epochs; empty if none are.
std::string phase_that_keeps_most(const Trace& trace, const std::string& pool);

}  // namespace peakgate
