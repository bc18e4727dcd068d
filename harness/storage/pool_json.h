// The table of pools, which recordings, results and baselines have alike.
#pragma once

#include "storage/json_field.h"

namespace peakgate {

Json pool_table_to_json();

/// Adds the rows of a file's `pools`, if it has any, that this build lacks.
void read_pool_table(const JsonField& root);

}  // namespace peakgate
