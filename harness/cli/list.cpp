#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/installation.h"
#include "cli/plan.h"
#include "cli/verbs.h"
#include "export/table.h"
#include "support/error.h"

namespace peakgate::verbs {

int list(const Options& options) {
  if (!options.command.empty()) throw InputError("list takes no command");
  const Palette palette = Palette::for_standard_output();
  const Suite suite = installation::load_suite(options);
  const std::vector<Scenario> scenarios = select_scenarios(suite, options.scenarios);
  for (const Scenario& scenario : scenarios) {
    fmt::print("{}\n  {}\n  variants: {}\n", palette.paint(scenario.name, Colour::kHeading),
               scenario.summary, fmt::join(scenario.variants, ", "));
    if (options.scenarios.empty()) continue;
    Table table({"setting", ">value", "meaning"});
    for (const ScenarioSetting& setting : scenario.settings) {
      table.add({setting.name, std::to_string(setting.value), setting.help});
    }
    fmt::print("\n{}", table.render(palette, "  "));
  }
  fmt::print("\nDevices: cpu, sim (simulated){}\n", scenarios.front().has_cuda ? ", cuda[:N]" : "");
  if (options.scenarios.empty()) {
    fmt::print("For a scenario's settings: {} list NAME\n", installation::program_name());
  }
  return 0;
}

}  // namespace peakgate::verbs
