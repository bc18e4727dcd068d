#include "storage/baseline_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "storage/composition_json.h"
#include "storage/pool_json.h"
#include "storage/profile_json.h"
#include "support/error.h"
#include "support/files.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kFormat = 2;

/// A figure that has been edited away would go unjudged.
void refuse_missing_figures(const Profile& profile, const std::vector<JsonField>& epochs) {
  const std::set<std::string> pools = profile.pools();
  for (std::size_t i = 0; i < epochs.size(); ++i) {
    if (profile.epochs[i].pools.empty())
      epochs[i]["pools"].refuse("is empty, so nothing could be judged");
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

void refuse_missing_whole_figures(const Profile& profile, const std::vector<JsonField>& epochs) {
  for (std::size_t i = 0; i < epochs.size(); ++i) {
    for (const PhaseSummary& phase : profile.whole[i].phases) {
      for (const auto& [pool, levels] : profile.whole[i].pools) {
        if (phase.pools.contains(pool) || phase.name == kImportsPhase) continue;
        epochs[i]["phases"][phase.name]["pools"].refuse(fmt::format("has no '{}'", pool));
      }
    }
  }
}

std::vector<Profile> read_profiles(const JsonField& field) {
  std::vector<Profile> profiles;
  for (const JsonField& process : process_fields(field)) {
    const Profile& profile = profiles.emplace_back(read_profile(process));
    refuse_missing_figures(profile, process["epochs"].items());
    if (!profile.whole.empty()) refuse_missing_whole_figures(profile, process["whole"].items());
  }
  return profiles;
}

Json profiles_to_json(const std::vector<Profile>& profiles) {
  Json json = Json::array();
  for (const Profile& profile : profiles) {
    json.push_back(profile_to_json(profile, /*with_places=*/false));
    if (!profile.peaks.empty())
      json.back()["peaks"] = compositions_to_json(profile.peaks, /*in_full=*/false);
  }
  return json;
}

}  // namespace

fs::path baseline_path(const fs::path& folder, const std::string& device, const std::string& name) {
  std::string subfolder = device;
  std::ranges::replace_if(
      subfolder, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  if (subfolder.starts_with('.')) subfolder[0] = '-';
  return folder / subfolder / (name + ".json");
}

Baseline baseline_in(const JsonFile& file) {
  const JsonField root(file);
  require_format(root, "baseline", kFormat);
  read_pool_table(root);
  Baseline baseline{.name = root["name"].text(),
                    .device = root["device"].text(),
                    .variant = root["variant"].text(),
                    .environment = root["environment"].texts(),
                    .processes = read_profiles(root["processes"])};
  if (root["format"].count() > 1) {
    baseline.packages = root["packages"].texts();
    baseline.workload = root["workload"].texts();
    baseline.trees = read_profiles(root["trees"]);
  }
  if (const std::optional<JsonField> table = root.find("pools")) {
    for (const auto& [name, row] : table->members()) baseline.families.insert(name);
  }
  if (baseline.processes.empty()) root["processes"].refuse("is empty, so nothing could be judged");
  return baseline;
}

std::optional<Baseline> read_baseline(const fs::path& path) {
  std::error_code error;
  if (fs::status(path, error).type() == fs::file_type::not_found) return std::nullopt;
  return baseline_in(read_json_file(path));
}

void write_baseline(const fs::path& path, const Baseline& baseline) {
  const bool simulated = is_virtual(baseline.device) ||
                         std::ranges::any_of(baseline.processes, [](const Profile& profile) {
                           return std::ranges::any_of(profile.pools(), is_simulated);
                         });
  const std::string text = to_readable_text({{"format", kFormat},
                                             {"name", baseline.name},
                                             {"device", baseline.device},
                                             {"simulated", simulated},
                                             {"variant", baseline.variant},
                                             {"environment", baseline.environment},
                                             {"packages", baseline.packages},
                                             {"workload", baseline.workload},
                                             {"pools", pool_table_to_json()},
                                             {"processes", profiles_to_json(baseline.processes)},
                                             {"trees", profiles_to_json(baseline.trees)}});
  if (text.size() > kMostJsonMiB << 20) {
    throw InputError(fmt::format("{}: cannot be written: past {} MiB it could not be read again",
                                 path.string(), kMostJsonMiB));
  }
  write_file_atomically(path, text);
}

}  // namespace peakgate
