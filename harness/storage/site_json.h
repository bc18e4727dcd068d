// Sites as JSON: a result's in full, and the figures that a baseline keeps of them.
#pragma once

#include "analysis/gate/baseline.h"
#include "storage/json_field.h"

namespace peakgate {

/// Adds `sites`, `holder` and `advice` to a finding or regression.
void add_cause(Json& json, const Attribution& cause, bool with_stacks);
Attribution read_cause(const JsonField& field);

/// A baseline has no paths or line numbers, so that it stays the same when code moves.
Json site_figures_to_json(const std::vector<SiteFigure>& figures, bool with_places);
std::vector<SiteFigure> read_site_figures(const JsonField& field);

/// The members NAME and NAME_key, either of which may be absent.
Remark read_remark(const JsonField& field, const std::string& name);

}  // namespace peakgate
