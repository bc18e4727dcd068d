#include "storage/epoch_json.h"

namespace peakgate {
namespace {

Json pools_to_json(const ByPool<Levels>& pools) {
  Json json = Json::object();
  for (const auto& [pool, levels] : pools)
    json[pool] = {{"peak", levels.peak}, {"end", levels.end}};
  return json;
}

}  // namespace

Json epochs_to_json(const std::vector<EpochSummary>& epochs) {
  Json json = Json::array();
  for (const EpochSummary& epoch : epochs) {
    Json phases = Json::object();
    for (const PhaseSummary& phase : epoch.phases) {
      phases[phase.name] = {{"steps", phase.steps}, {"pools", pools_to_json(phase.pools)}};
    }
    json.push_back({{"index", json.size()},
                    {"steps", epoch.steps},
                    {"pools", pools_to_json(epoch.pools)},
                    {"phases", std::move(phases)}});
  }
  return json;
}

}  // namespace peakgate
