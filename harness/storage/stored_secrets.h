#pragma once

#include "storage/json_text.h"

namespace peakgate {

/// Masks the commands, source lines and messages of a baseline or a result, which an earlier
/// release stored as they were. Returns whether that changed any.
bool mask_stored_secrets(Json& document);

}  // namespace peakgate
