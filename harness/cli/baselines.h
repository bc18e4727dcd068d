// Judging runs against a job's baseline, and recording it, for the verbs that do either.
#pragma once

#include <optional>
#include <vector>

#include "analysis/result.h"
#include "cli/plan.h"

namespace peakgate {

/// Empty if there is none. Throws InputError for a bad one.
std::optional<Baseline> baseline_on(const std::string& device, const Job& job);

void judge_against_baseline(RunResult& run, const Job& job);

/// Tensor pools repeat to the byte, so a failure there needs no second opinion. A rank's levels may
/// not, since its communication threads free tensors too.
bool may_be_noise(const RunResult& run);

/// Throws InputError if the job's baseline is one that must not be replaced.
void refuse_newer_baseline(const Job& job);

/// Writes the baseline, unless the last run was not measured in full. Returns that run.
RunResult record_baseline(const std::vector<RunResult>& runs, const Job& job);

}  // namespace peakgate
