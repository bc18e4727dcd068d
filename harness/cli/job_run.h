// One run of a job: its measurement, and what that says before any baseline.
#pragma once

#include "analysis/result.h"
#include "cli/plan.h"

namespace peakgate {

inline constexpr const char* kCudaBuildRemedy =
    "install PyTorch's CUDA build, which needs no GPU and no driver: pip uninstall torch, and then "
    "pip install torch, with no index option and no +cpu in its version";

/// With its secrets masked. Throws InputError, under the job's `name`, if it cannot be run.
Measurement take_measurement(Supervisor& supervisor, const std::string& name,
                             const Program& program);

/// Gives a run its job's name and commands.
void identify(RunResult& run, const Job& job, Verb verb);

RunResult run_of(const Job& job, Measurement measurement, Verb verb, const Options& options);

}  // namespace peakgate
