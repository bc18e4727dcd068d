// The parts of a result that say whether a job fits.
#pragma once

#include "analysis/fit/fit.h"
#include "analysis/room.h"
#include "storage/json_field.h"

namespace peakgate {

Json fit_to_json(const Fit& fit);
Fit read_fit(const JsonField& field);

Json room_to_json(const std::optional<Room>& room);
Room read_room(const JsonField& field);

}  // namespace peakgate
