#pragma once

#include <string>
#include <vector>

#include "analysis/measurement.h"
#include "cli/cards.h"

namespace peakgate {

struct Device {
  std::string name;          // As a scenario's binary knows it: cpu, sim or cuda:N.
  std::string pool;          // Its own tensor pool; empty for cpu.
  std::string baseline_key;  // cpu, sim, or the GPU's model.
};

/// The devices that are named, or with none named: cpu, sim, and the first GPU if `with_cuda` and
/// there is one. Throws InputError for a device that is unknown, not there, or not built for.
std::vector<Device> select_devices(const std::vector<std::string>& names, bool with_cuda);

/// The same among a virtual GPU's devices, of which the first is the default.
std::vector<Device> select_devices(const std::vector<std::string>& names, const ChosenGpu& chosen);

/// The key of a baseline made on `gpu`, which is real.
std::string baseline_key_of(const Gpu& gpu);

}  // namespace peakgate
