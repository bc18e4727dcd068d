#pragma once

#include <atomic>

namespace peakgate::probe {

/// How often autograd's engine has been run, on any thread.
inline constinit std::atomic<long> autograd_calls = 0;

}  // namespace peakgate::probe
