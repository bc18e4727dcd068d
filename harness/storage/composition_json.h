#pragma once

#include "analysis/peak/composition.h"
#include "storage/json_field.h"

namespace peakgate {

/// A baseline has no moment, places, timeline or advice.
Json compositions_to_json(const ByPool<Composition>& peaks, bool in_full);
ByPool<Composition> read_compositions(const JsonField& field);

}  // namespace peakgate
