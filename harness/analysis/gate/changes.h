// How the conditions of two runs differ. None of it is gated.
#pragma once

#include <string>
#include <vector>

#include "analysis/gate/baseline.h"

namespace peakgate {

struct EnvironmentChange {
  std::string key;
  std::string baseline;  // Empty where the key is absent.
  std::string measured;
};

/// A command as a baseline keeps it: short, and with no folder of this machine.
std::string portable_command(std::vector<std::string> words);

/// First the work: the epochs, steps and workers, the batch and the command. Then the environment,
/// and the packages that both have.
std::vector<EnvironmentChange> changes_between(const Baseline& before, const Baseline& after);

/// Whether all that both have loaded is of the same release and build.
bool is_same_software(const Baseline& before, const Baseline& after);

}  // namespace peakgate
