#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/installation.h"
#include "cli/verbs.h"
#include "export/difference_text.h"
#include "export/phrases.h"
#include "storage/baseline_file.h"
#include "storage/json_file.h"
#include "storage/result_file.h"
#include "support/error.h"

namespace peakgate::verbs {
namespace fs = std::filesystem;
namespace {

/// Each run of a result as the baseline that it would make, or the one baseline.
std::vector<Baseline> read_side(const std::string& input) {
  const fs::path file = fs::is_directory(input) ? result_path(input) : fs::path(input);
  const JsonFile json = read_json_file(file);
  if (json.document.contains("processes")) return {baseline_in(json)};
  if (!json.document.contains("runs"))
    throw InputError(file.string() + ": is neither a result nor a baseline");
  std::vector<Baseline> side;
  for (const RunResult& run : result_in(json).runs) {
    if (!run.processes.empty()) side.push_back(run.as_baseline());
  }
  if (side.empty()) throw InputError(file.string() + ": has no run in which anything was measured");
  return side;
}

/// Two single runs are compared whatever they are called. A single variant stands for all.
const Baseline* twin_of(const Baseline& run, const std::vector<Baseline>& own,
                        const std::vector<Baseline>& others) {
  if (own.size() == 1 && others.size() == 1) return others.data();
  std::vector<const Baseline*> twins;
  for (const Baseline& other : others) {
    if (other.name != run.name || other.device != run.device) continue;
    if (other.variant == run.variant) return &other;
    twins.push_back(&other);
  }
  return twins.size() == 1 ? twins[0] : nullptr;
}

}  // namespace

int diff(const Options& options) {
  const std::vector<Baseline> before = read_side(options.inputs[0]);
  const std::vector<Baseline> after = read_side(options.inputs[1]);
  const Suite suite = installation::load_suite(options);
  const Palette palette = Palette::for_standard_output();
  std::string text;
  std::vector<const Baseline*> paired;
  const auto heading = [&](const Baseline& run) {
    const std::string variant = run.variant == "fixed" ? "" : ", " + run.variant + ",";
    return palette.paint(fmt::format("{}{} on {}", run.name, variant, labelled(run.device)),
                         Colour::kHeading) +
           "\n";
  };
  for (const Baseline& run : after) {
    const Baseline* old = twin_of(run, after, before);
    if (old == nullptr && before.size() == 1) continue;
    text += heading(run);
    if (old == nullptr) {
      text += fmt::format("  only in {}\n", options.inputs[1]);
      continue;
    }
    paired.push_back(old);
    if (old->device != run.device)
      text += fmt::format("  the earlier is on {}\n", labelled(old->device));
    text += difference_to_text(difference_between(*old, run, suite.tolerances_of(run.name)),
                               run.device, palette);
    for (const EnvironmentChange& change : changes_between(*old, run)) {
      text += fmt::format("  {}\n", describe(change, "before"));
    }
  }
  if (paired.empty()) {
    throw InputError(fmt::format("{} and {} have no name and device in common", options.inputs[0],
                                 options.inputs[1]));
  }
  for (const Baseline& run : before) {
    if (after.size() == 1 || std::ranges::count(paired, &run) > 0) continue;
    text += heading(run) + fmt::format("  only in {}\n", options.inputs[0]);
  }
  std::cout << text;
  return 0;
}

}  // namespace peakgate::verbs
