#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/installation.h"
#include "cli/plan.h"
#include "cli/verbs.h"
#include "export/table.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace {

/// A line for each that the suite file gives, under its key there.
std::string describe(const Conditions& conditions) {
  std::string text;
  const auto add = [&](const char* key, const auto& value, auto phrase) {
    if (value) text += fmt::format("  {}: {}\n", key, phrase(*value));
  };
  std::string variables;
  for (const auto& [name, value] : conditions.environment) {
    variables += fmt::format(" {}={}", name, shell_line({masked_value(name, value)}));
  }
  if (!variables.empty()) text = fmt::format("  environment:{}\n", variables);
  add("virtual_gpu", conditions.virtual_gpu.model, std::identity());
  add("gpu_count", conditions.virtual_gpu.count, std::identity());
  for (const std::string& folder : conditions.virtual_gpu.writable) {
    text += fmt::format("  writable: {}\n", printable(folder));
  }
  add("timeout", conditions.timeout,
      [](std::chrono::duration<double> time) { return fmt::format("{} s", time.count()); });
  add("memory_limit", conditions.memory_limit, format_size);
  add("device_limit", conditions.device_limit, format_size);
  add("max_steps", conditions.max_steps, std::identity());
  add("repeat", conditions.repeat, std::identity());
  return text;
}

std::string settings_of(const Scenario& scenario, const Palette& palette) {
  Table table({"setting", ">value", "meaning"});
  for (const ScenarioSetting& setting : scenario.settings) {
    table.add({setting.name, std::to_string(setting.value), setting.help});
  }
  return table.render(palette, "  ");
}

}  // namespace

int list(const Options& options) {
  if (!options.command.empty()) throw InputError("list takes no command");
  const Palette palette = Palette::for_standard_output();
  const auto [scenarios, commands] = select(installation::load_suite(options), options.scenarios);
  for (const Scenario& scenario : scenarios) {
    std::cout << fmt::format("{}\n  {}\n  variants: {}\n{}",
                             palette.paint(scenario.name, Colour::kHeading), scenario.summary,
                             fmt::join(scenario.variants, ", "), describe(scenario.conditions));
    if (!options.scenarios.empty()) std::cout << '\n' << settings_of(scenario, palette);
  }
  for (const Command& command : commands) {
    std::cout << fmt::format(
        "{}\n  command: {}\n  folder: {}\n{}", palette.paint(command.name, Colour::kHeading),
        shell_line(masked_command(command.words)),
        printable(command.folder.lexically_normal().string()), describe(command.conditions));
  }
  if (scenarios.empty()) return 0;
  std::cout << "\nDevices: cpu, sim (simulated)"
            << (scenarios.front().has_cuda ? ", cuda[:N], also with --virtual-gpu\n" : "\n");
  if (options.scenarios.empty()) {
    std::cout << "For a scenario's settings: " << installation::program_name() << " list NAME\n";
  }
  return 0;
}

}  // namespace peakgate::verbs
