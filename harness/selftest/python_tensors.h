// What tensors.cpp does, for a peakgate that was built without LibTorch.
#pragma once

namespace peakgate::selftest {

/// A Python program. Its arguments are the pool, the known bytes and the idle phase's name.
inline constexpr const char* kPythonTensors = R"(
import sys, peakgate, torch
pool, size, idle = sys.argv[1:]
torch.empty(1, dtype=torch.uint8, device=pool)
with peakgate.phase(idle):
    pass
with peakgate.phase(pool):
    torch.empty(int(size), dtype=torch.uint8, device=pool)
)";

}  // namespace peakgate::selftest
