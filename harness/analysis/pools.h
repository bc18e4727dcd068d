// What a pool's name says about how it is judged.
#pragma once

#include <string>
#include <string_view>

namespace peakgate {

/// The name without its device number: cpu, sim, cuda, reserved, heap, rss or private.
inline std::string pool_family(std::string_view pool) {
  return std::string(pool.ends_with("/reserved") ? "reserved" : pool.substr(0, pool.find(':')));
}

/// Tensor storage, which repeats to the byte.
inline bool is_tensor_pool(std::string_view pool) {
  const std::string family = pool_family(pool);
  return family == "cpu" || family == "sim" || family == "cuda";
}

inline bool is_device_pool(std::string_view pool) {
  return pool.find(':') != std::string_view::npos;
}

inline bool is_simulated(std::string_view pool_or_device) {
  return pool_family(pool_or_device) == "sim";
}

/// Begins the name of a run's device, and of its baselines' folder, if its GPUs were virtual.
inline constexpr std::string_view kVirtualPrefix = "virtual-";

inline bool is_virtual(std::string_view device) { return device.starts_with(kVirtualPrefix); }

/// Counted block by block. These are where memory is held; the other pools only follow them.
inline bool is_cause_pool(std::string_view pool) { return is_tensor_pool(pool) || pool == "heap"; }

inline bool is_resident_pool(std::string_view pool) { return pool == "rss" || pool == "private"; }

/// Their levels depend on the libraries, so their fine figures are the rise from the start.
inline bool is_judged_above_start(std::string_view pool) {
  return pool == "heap" || is_resident_pool(pool);
}

}  // namespace peakgate
