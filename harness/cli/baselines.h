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

/// Whether each of its failures is one that chance could cause. Tensor pools repeat to the byte,
/// but for a rank's levels, since its communication threads free tensors too.
bool may_be_noise(const RunResult& run);

/// Throws InputError if the job's baseline is one that must not be replaced.
void refuse_newer_baseline(const Job& job);

/// Writes the baseline, unless the last run was not measured in full, or only some trained. Returns
/// that run.
RunResult record_baseline(const std::vector<RunResult>& runs, const Job& job);

}  // namespace peakgate
