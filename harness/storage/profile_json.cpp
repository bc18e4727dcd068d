#include "storage/profile_json.h"

#include <fmt/format.h>

#include "analysis/roles.h"
#include "storage/composition_json.h"
#include "storage/site_json.h"

namespace peakgate {
namespace {

Json pools_to_json(const ByPool<Levels>& pools) {
  Json json = Json::object();
  for (const auto& [pool, levels] : pools) {
    Json& figures = json[pool];
    for (const Measure measure : kLevelMeasures)
      figures[std::string(name_of(measure))] = levels[measure].bytes;
    for (const Measure measure : kLevelMeasures) {
      const Figure& figure = levels[measure];
      if (figure.apart() != 0) figures[fmt::format("real_{}", name_of(measure))] = figure.real;
      if (figure.spread != 0) figures[fmt::format("{}_spread", name_of(measure))] = figure.spread;
    }
  }
  return json;
}

Bytes count_or(const JsonField& field, const std::string& key, Bytes otherwise) {
  const std::optional<JsonField> value = field.find(key);
  return value ? value->count() : otherwise;
}

ByPool<Levels> read_pools(const JsonField& field) {
  ByPool<Levels> pools;
  for (const auto& [pool, levels] : field.members()) {
    for (const Measure measure : kLevelMeasures) {
      const std::string name(name_of(measure));
      const Bytes bytes = levels[name].count();
      pools[pool][measure] = {bytes, count_or(levels, "real_" + name, bytes),
                              count_or(levels, name + "_spread", 0)};
    }
  }
  return pools;
}

/// Format 1 had one spread for a whole pool, which in a worker was its batches in flight.
void share_out_spread(Profile& profile, const JsonField& spreads) {
  for (const auto& [name, field] : spreads.members()) {
    const std::string& pool = name;
    const Bytes spread = field.count();
    for_each_place(profile.epochs, [&](ByPool<Levels>& pools) {
      if (!pools.contains(pool)) return;
      Levels& levels = pools[pool];
      if (is_worker_role(profile.role) && is_cause_pool(pool)) {
        profile.leeway[pool].in_flight =
            std::min(spread, 8 * std::max<Bytes>(levels.peak.bytes, 1 << 20));
        return;
      }
      for (const Measure measure : kLevelMeasures)
        levels[measure].spread = bounded_spread(pool, levels[measure].bytes, spread);
    });
  }
}

void read_leeway(Profile& profile, const JsonField& field) {
  for (const auto& [pool, parts] : field["leeway"].members()) {
    for (const auto& [name, part] : kLeewayParts)
      profile.leeway[pool].*part = count_or(parts, name, 0);
  }
  profile.order = field["order"].text();
  profile.mapped = {field["mapped"]["early"].count(), field["mapped"]["later"].count()};
}

Json leeway_to_json(const ByPool<Leeway>& leeway) {
  Json json = Json::object();
  for (const auto& [pool, parts] : leeway) {
    json[pool] = Json::object();
    for (const auto& [name, part] : kLeewayParts) {
      if (parts.*part != 0) json[pool][name] = parts.*part;
    }
  }
  return json;
}

EpochSummary read_epoch(const JsonField& field, std::size_t index) {
  if (field["index"].count() != static_cast<std::int64_t>(index)) {
    field["index"].refuse(fmt::format("must be {}: an epoch is missing or out of order", index));
  }
  EpochSummary epoch{.steps = field["steps"].count(), .pools = read_pools(field["pools"])};
  for (const auto& [name, phase] : field["phases"].members()) {
    epoch.phase(name) = {.name = name,
                         .steps = phase["steps"].count(),
                         .pools = read_pools(phase["pools"]),
                         .is_optional = phase.or_empty("optional", &JsonField::flag)};
  }
  return epoch;
}

}  // namespace

Json epochs_to_json(const Epochs& epochs) {
  Json json = Json::array();
  for (const EpochSummary& epoch : epochs) {
    Json phases = Json::object();
    for (const PhaseSummary& phase : epoch.phases) {
      Json& own =
          phases[phase.name] = {{"steps", phase.steps}, {"pools", pools_to_json(phase.pools)}};
      if (phase.is_optional) own["optional"] = true;
    }
    json.push_back({{"index", json.size()},
                    {"steps", epoch.steps},
                    {"pools", pools_to_json(epoch.pools)},
                    {"phases", std::move(phases)}});
  }
  return json;
}

Epochs read_epochs(const JsonField& field) {
  Epochs epochs;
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
  keep_steepest(profile.growth);
  profile.epochs = read_epochs(field["epochs"]);
  if (const auto spreads = field.find("spread")) {
    share_out_spread(profile, *spreads);
  } else {
    profile.whole = read_epochs(field["whole"]);
    read_leeway(profile, field);
  }
  const bool may_lack_epochs = !is_needed_role(profile.role) && !profile.whole.empty();
  if (profile.epochs.empty() && !may_lack_epochs)
    field["epochs"].refuse("is empty, so nothing could be judged");
  profile.sites = field.or_empty("sites", read_site_figures);
  profile.peaks = field.or_empty("peaks", read_compositions);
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
          {"leeway", leeway_to_json(profile.leeway)},
          {"order", profile.order},
          {"mapped", {{"early", profile.mapped[0]}, {"later", profile.mapped[1]}}},
          {"growth", growth},
          {"epochs", epochs_to_json(profile.epochs)},
          {"whole", epochs_to_json(profile.whole)},
          {"sites", site_figures_to_json(profile.sites, with_places)}};
}

}  // namespace peakgate
