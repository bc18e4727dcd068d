#pragma once

#include "storage/card_file.h"

namespace peakgate {

/// Describes one of this machine's GPUs, by CUDA's number for it. Throws InputError if there is no
/// such GPU, or if other programs hold so much of it that its context cannot be told.
CardFile measure_card(int device);

}  // namespace peakgate
