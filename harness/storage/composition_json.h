#pragma once

#include "analysis/peak/composition.h"
#include "storage/json_field.h"

namespace peakgate {

Json kinds_to_json(const ByKind& kinds, bool with_zeros);
ByKind read_kinds(const JsonField& field);

/// A baseline has no moment, places, timeline or advice.
Json compositions_to_json(const ByPool<Composition>& peaks, bool in_full);
ByPool<Composition> read_compositions(const JsonField& field);

}  // namespace peakgate
