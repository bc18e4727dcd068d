// Epochs and gated figures as JSON, which baselines and results have alike.
#pragma once

#include <vector>

#include "analysis/gate/baseline.h"
#include "storage/json_field.h"

namespace peakgate {

Json epochs_to_json(const Epochs& epochs);
Epochs read_epochs(const JsonField& field);

/// The items of a `processes`, which are not too many, and each with a role of its own.
std::vector<JsonField> process_fields(const JsonField& field);

Json profile_to_json(const Profile& profile, bool with_places);
Profile read_profile(const JsonField& field);

}  // namespace peakgate
