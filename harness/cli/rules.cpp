#include <fmt/format.h>

#include <iostream>

#include "analysis/stages.h"
#include "cli/verbs.h"
#include "export/table.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace {

std::string text_of(const Rule& rule) {
  std::string text =
      fmt::format("{}{}\n{}", rule.summary, rule.text, rule.thresholds.empty() ? "" : "\n");
  for (const auto& [value, reason] : rule.thresholds) {
    text += "- " +
            fmt::format(fmt::runtime(reason), fmt::arg("n", value),
                        fmt::arg("size", format_size(value))) +
            "\n";
  }
  return text;
}

}  // namespace

int rules(const Options& options) {
  if (!options.command.empty()) throw InputError("rules takes no command");
  Table table({"rule", "stage", "summary"});
  std::string page =
      "# Rules\n\nA run is judged in three stages. What a rule excuses stays in `result.json`, "
      "under "
      "`excused`, with the\nrule's name in `excused_by`. This page is the output of `peakgate "
      "rules "
      "--markdown`.\n";
  std::vector<std::string> names;
  for (const Stage& stage : stages()) {
    page += fmt::format("\n## The stage `{}`\n\n{}\n", stage.name, stage.text);
    for (const Rule* rule : stage.rules) {
      if (rule->name == options.name) {
        std::cout << fmt::format("{} ({})\n\n{}", rule->name, stage.name, text_of(*rule));
        return 0;
      }
      table.add({names.emplace_back(rule->name), stage.name, std::string(rule->summary)});
      page += fmt::format("\n### {}\n\n{}", rule->name, text_of(*rule));
    }
  }
  if (options.name) throw InputError(unknown_name("rule", *options.name, names));
  std::cout << (options.markdown ? page : table.render(Palette::for_standard_output()));
  return 0;
}

}  // namespace peakgate::verbs
