#pragma once

#include <cstddef>

#include "record/layout.h"

namespace peakgate::probe {

/// Logs that an allocator has refused a request for `bytes`, and is about to throw.
void log_refusal(record::Slot slot, std::size_t bytes);

}  // namespace peakgate::probe
