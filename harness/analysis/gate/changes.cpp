#include "analysis/gate/changes.h"

#include <algorithm>
#include <filesystem>

#include "analysis/roles.h"
#include "support/text.h"

namespace peakgate {
namespace {

using Changes = std::vector<EnvironmentChange>;

Changes changes_in(const Environment& before, const Environment& after, bool must_both_have) {
  std::map<std::string, EnvironmentChange> by_key;
  for (const auto& [key, value] : before) by_key[key].baseline = value;
  for (const auto& [key, value] : after) by_key[key].measured = value;
  Changes changes;
  for (const auto& [key, change] : by_key) {
    if (change.baseline == change.measured ||
        (must_both_have && (change.baseline.empty() || change.measured.empty())))
      continue;
    changes.push_back({.key = key, .baseline = change.baseline, .measured = change.measured});
  }
  return changes;
}

Environment counts_in(const Baseline& run) {
  if (run.processes.empty()) return {};
  const Epochs& epochs = run.processes.front().epochs;
  const auto workers = std::ranges::count_if(
      run.processes, [](const Profile& one) { return role_kind(one.role) == "worker"; });
  Environment counts{{"the number of epochs", std::to_string(epochs.size())},
                     {"the number of steps", std::to_string(main_steps(epochs).second)},
                     {"the number of workers", std::to_string(workers)}};
  for (const auto& [pool, peak] : run.processes.front().peaks) {
    std::string& state = counts["gradient checkpointing"];
    if (peak.has_backward && state != "on") state = peak.recomputes ? "on" : "off";
  }
  return counts;
}

}  // namespace

std::string portable_command(std::vector<std::string> words) {
  constexpr std::size_t kLongest = 400;
  for (std::string& word : words) {
    const std::size_t path = word.starts_with('/') ? 0 : word.find("=/") + 1;
    if (word.empty() || word[path] != '/' || word.find(' ') != std::string::npos) continue;
    word = word.substr(0, path) + std::filesystem::path(word.substr(path)).filename().string();
  }
  const std::string line = shell_line(words);
  return printable(line.size() > kLongest ? line.substr(0, kLongest) + "..." : line);
}

Changes changes_between(const Baseline& before, const Baseline& after) {
  Changes all = changes_in(counts_in(before), counts_in(after), true);
  for (EnvironmentChange change : changes_in(before.workload, after.workload, true)) {
    change.key = "the " + change.key;
    all.push_back(change);
  }
  std::ranges::move(changes_in(before.environment, after.environment, false),
                    std::back_inserter(all));
  std::ranges::move(changes_in(before.packages, after.packages, true), std::back_inserter(all));
  return all;
}

bool is_same_software(const Baseline& before, const Baseline& after) {
  Changes changes = changes_in(before.environment, after.environment, true);
  std::erase_if(changes, [](const EnvironmentChange& change) {
    return change.key == "max steps" || change.key.starts_with("setting ");
  });
  return changes.empty() && changes_in(before.packages, after.packages, true).empty();
}

}  // namespace peakgate
