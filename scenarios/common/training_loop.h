#pragma once

#include <functional>
#include <vector>

#include "common/scenario.h"

namespace peakgate::scenario {

/// The settings that every scenario has.
std::vector<Setting> loop_settings();

/// Trains a small regression network with Adam, marking its epochs, phases and steps and calling
/// the scenario's hooks. `after_epoch` runs outside the epoch's mark.
void fit(const Options& options, Scenario& scenario, const std::function<void()>& after_epoch);

}  // namespace peakgate::scenario
