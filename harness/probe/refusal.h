#pragma once

#include <cstddef>

#include "record/entries.h"

namespace peakgate::probe {

/// Logs that an allocator has refused a request for `bytes`, and is about to throw. `entry` has
/// what else is known of a GPU.
void log_refusal(record::Slot slot, std::size_t bytes, record::OutOfMemoryEntry entry = {});

}  // namespace peakgate::probe
