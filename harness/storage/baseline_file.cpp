#include "storage/baseline_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "storage/epoch_json.h"
#include "storage/json_field.h"
#include "support/files.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kFormat = 1;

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
  if (epoch.pools.empty()) field["pools"].refuse("is empty, so nothing could be judged");
  for (const auto& [name, phase] : field["phases"].members()) {
    epoch.phases.push_back(
        {.name = name, .steps = phase["steps"].count(), .pools = read_pools(phase["pools"])});
  }
  return epoch;
}

/// A figure that has been edited away would go unjudged.
void refuse_missing_figures(const Profile& profile, const std::vector<JsonField>& epochs) {
  const std::set<std::string> pools = profile.pools();
  for (std::size_t i = 0; i < epochs.size(); ++i) {
    for (const std::string& pool : pools) {
      const std::string complaint = fmt::format("has no '{}'", pool);
      if (!profile.epochs[i].pools.contains(pool)) epochs[i]["pools"].refuse(complaint);
      for (const PhaseSummary& phase : profile.epochs[i].phases) {
        if (phase.pools.contains(pool) || (phase.name == kSetupPhase && !is_tensor_pool(pool)))
          continue;
        epochs[i]["phases"][phase.name]["pools"].refuse(complaint);
      }
    }
  }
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
  for (const JsonField& epoch : field["epochs"].items()) {
    profile.epochs.push_back(read_epoch(epoch, profile.epochs.size()));
  }
  if (profile.epochs.empty()) field["epochs"].refuse("is empty, so nothing could be judged");
  refuse_missing_figures(profile, field["epochs"].items());
  return profile;
}

Json profile_to_json(const Profile& profile) {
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
          {"epochs", epochs_to_json(profile.epochs)}};
}

}  // namespace

fs::path baseline_path(const fs::path& folder, const std::string& device, const std::string& name) {
  std::string subfolder = device;
  std::ranges::replace_if(
      subfolder, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  if (subfolder.starts_with('.')) subfolder[0] = '-';
  return folder / subfolder / (name + ".json");
}

std::optional<Baseline> read_baseline(const fs::path& path) {
  std::error_code error;
  if (fs::status(path, error).type() == fs::file_type::not_found) return std::nullopt;
  const Json json = read_json_file(path);
  const JsonField root(json, path);
  if (!json.is_object() || !json.contains("format")) {
    throw InputError(fmt::format("{}: is not a baseline: it has no 'format'", path.string()));
  }
  const std::int64_t format = root["format"].count();
  if (format > kFormat) {
    throw NewerFormatError(fmt::format(
        "{}: has the newer format {}, and this peakgate reads format {}; upgrade peakgate",
        path.string(), format, kFormat));
  }
  if (format < 1) root["format"].refuse("must be at least 1");

  Baseline baseline{.name = root["name"].text(),
                    .device = root["device"].text(),
                    .variant = root["variant"].text()};
  for (const auto& [key, value] : root["environment"].members()) {
    baseline.environment[key] = value.text();
  }
  for (const JsonField& process : root["processes"].items()) {
    Profile profile = read_profile(process);
    if (baseline.find_process(profile.role) != nullptr) process["role"].refuse("comes twice");
    baseline.processes.push_back(std::move(profile));
  }
  if (baseline.processes.empty()) root["processes"].refuse("is empty, so nothing could be judged");
  return baseline;
}

void write_baseline(const fs::path& path, const Baseline& baseline) {
  Json processes = Json::array();
  bool simulated = false;
  for (const Profile& profile : baseline.processes) {
    processes.push_back(profile_to_json(profile));
    simulated |= std::ranges::any_of(profile.pools(), is_simulated);
  }
  write_file_atomically(path, to_readable_text({{"format", kFormat},
                                                {"name", baseline.name},
                                                {"device", baseline.device},
                                                {"simulated", simulated},
                                                {"variant", baseline.variant},
                                                {"environment", baseline.environment},
                                                {"processes", processes}}));
}

}  // namespace peakgate
