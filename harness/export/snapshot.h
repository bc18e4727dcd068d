#pragma once

#include <string>

#include "analysis/measurement.h"

namespace peakgate {

inline constexpr const char* kSnapshotName = "snapshot.pickle";
inline constexpr const char* kSnapshotMark = "peakgate snapshot";

/// The peak steps as torch.cuda.memory._dump_snapshot writes one, for PyTorch's viewer. Each pool
/// is a device there, with those of real devices first.
std::string snapshot_of(const ByPool<PeakStep>& steps);

}  // namespace peakgate
