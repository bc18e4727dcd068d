#include "storage/profile_json.h"

#include <fmt/format.h>

#include "storage/site_json.h"

namespace peakgate {
namespace {

Json pools_to_json(const ByPool<Levels>& pools) {
  Json json = Json::object();
  for (const auto& [pool, levels] : pools)
    json[pool] = {{"peak", levels.peak}, {"end", levels.end}};
  return json;
}

ByPool<Levels> read_pools(const JsonField& field) {
  ByPool<Levels> pools;
  for (const auto& [pool, levels] : field.members()) {
    pools[pool] = {.peak = levels["peak"].count(), .end = levels["end"].count()};
  }
  return pools;
}

EpochSummary read_epoch(const JsonField& field, std::size_t index) {
  if (field["index"].count() != static_cast<std::int64_t>(index)) {
    field["index"].refuse(fmt::format("must be {}: an epoch is missing or out of order", index));
  }
  EpochSummary epoch{.steps = field["steps"].count(), .pools = read_pools(field["pools"])};
  for (const auto& [name, phase] : field["phases"].members()) {
    epoch.phases.push_back(
        {.name = name, .steps = phase["steps"].count(), .pools = read_pools(phase["pools"])});
  }
  return epoch;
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

std::vector<EpochSummary> read_epochs(const JsonField& field) {
  std::vector<EpochSummary> epochs;
  for (const JsonField& epoch : field.items()) epochs.push_back(read_epoch(epoch, epochs.size()));
  return epochs;
}

std::vector<JsonField> process_fields(const JsonField& field) {
  std::vector<JsonField> processes = field.items();
  if (processes.size() > kMostProcesses)
    field.refuse(fmt::format("has more than {}", kMostProcesses));
  std::set<std::string> roles;
  for (const JsonField& process : processes) {
    if (!roles.insert(process["role"].text()).second) process["role"].refuse("comes twice");
  }
  return processes;
}

Profile read_profile(const JsonField& field) {
  Profile profile{.role = field["role"].text()};
  for (const auto& [pool, bytes] : field["spread"].members()) profile.spread[pool] = bytes.count();
  for (const JsonField& growth : field["growth"].items()) {
    // A shape of a later release accepts nothing here.
    for (const Shape shape : {Shape::kLeak, Shape::kAccumulation}) {
      if (growth["shape"].text() != name_of(shape)) continue;
      profile.growth.push_back({.pool = growth["pool"].text(),
                                .phase = growth["phase"].text(),
                                .shape = shape,
                                .bytes_per_step = growth["bytes_per_step"].count(),
                                .blocks_per_step = growth["blocks_per_step"].number()});
    }
  }
  profile.epochs = read_epochs(field["epochs"]);
  if (profile.epochs.empty()) field["epochs"].refuse("is empty, so nothing could be judged");
  if (const auto sites = field.find("sites")) profile.sites = read_site_figures(*sites);
  return profile;
}

Json profile_to_json(const Profile& profile, bool with_places) {
  Json growth = Json::array();
  for (const Growth& entry : profile.growth) {
    growth.push_back({{"pool", entry.pool},
                      {"phase", entry.phase},
                      {"shape", name_of(entry.shape)},
                      {"bytes_per_step", entry.bytes_per_step},
                      {"blocks_per_step", entry.blocks_per_step}});
  }
  return {{"role", profile.role},
          {"spread", profile.spread},
          {"growth", growth},
          {"epochs", epochs_to_json(profile.epochs)},
          {"sites", site_figures_to_json(profile.sites, with_places)}};
}

}  // namespace peakgate
