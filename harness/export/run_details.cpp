#include "export/run_details.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "export/phrases.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("  {:<9}{}\n", label, text);
}

/// One fault fails many epochs and phases. In each pool, the growth and the highest of the levels
/// say it all.
std::vector<Comparison> telling_regressions(const std::vector<Comparison>& regressions) {
  const auto kind_of = [](const Comparison& regression) {
    return std::tuple(regression.process, regression.pool, regression.measure == Measure::kGrowth);
  };
  std::vector<Comparison> shown;
  for (const Comparison& regression : regressions) {
    const auto like = std::ranges::find(shown, kind_of(regression), kind_of);
    if (like == shown.end()) {
      shown.push_back(regression);
    } else if (regression.measured > like->measured) {
      *like = regression;
    }
  }
  return shown;
}

std::string regression_table(const RunResult& run, const Palette& palette) {
  Table table({"pool", "process", "shape", ">epoch", "phase", "measure", ">baseline", ">measured",
               ">grew by", ">allowance"});
  const std::vector<Comparison> shown = telling_regressions(run.judgement.regressions);
  for (const Comparison& regression : shown) {
    table.add({labelled(regression.pool),
               run.processes.size() > 1 ? regression.process : "",
               std::string(name_of(regression.shape)),
               std::to_string(regression.epoch),
               regression.phase,
               std::string(name_of(regression.measure)),
               amount(regression, regression.baseline),
               amount(regression, regression.measured),
               {amount(regression, regression.measured - regression.baseline), Colour::kBad},
               amount(regression, regression.allowed - regression.baseline)});
  }
  const std::size_t more = run.judgement.regressions.size() - shown.size();
  return table.render(palette, "  ") +
         (more == 0 ? "" : fmt::format("  and {} more in these pools; see result.json\n", more));
}

std::string finding_lines(const RunResult& run, Verb verb) {
  const std::vector<Finding> findings = run.findings();
  const bool has_cause = !findings.empty() && is_cause_pool(findings.front().pool);
  std::string text;
  for (const Finding& finding : findings) {
    const bool is_behind_a_regression =
        std::ranges::any_of(run.judgement.regressions, [&](const Comparison& regression) {
          return std::tie(regression.process, regression.pool, regression.shape) ==
                 std::tie(finding.process, finding.pool, finding.shape);
        });
    if (has_cause && !is_cause_pool(finding.pool) && verb != Verb::kRun) continue;
    if (is_growth(finding.shape) && !is_behind_a_regression) {
      text += line("warning", describe(finding));
    } else if (is_behind_a_regression || verb == Verb::kRun) {
      text += line("found", describe(finding));
    }
  }
  return text;
}

/// The soonest for each kind of memory.
std::string forecast_lines(const RunResult& run) {
  std::string text;
  std::set<std::pair<std::string, std::string>> shown;
  for (const Forecast& forecast : run.forecasts) {
    if (!forecast.is_worth_showing()) continue;
    if (run.outcome == Outcome::kOutOfMemory) continue;  // It is no longer a forecast.
    if (shown.emplace(forecast.process, forecast.pool).second)
      text += line("forecast", describe(forecast));
  }
  return text;
}

/// A scenario's are always its marks.
std::string source_line(const RunResult& run) {
  if (run.command.empty() || run.processes.empty()) return "";
  const auto& [epochs, steps] = run.processes.front().sources;
  if (epochs.empty() && steps.empty()) return "";
  std::int64_t count = 0;
  for (const EpochSummary& epoch : run.processes.front().epochs) count += epoch.steps;
  std::string text =
      fmt::format("{}{}, {}{}", count_of(std::ssize(run.processes.front().epochs), "epoch"),
                  epochs.empty() ? "" : " from " + epochs, count_of(count, "step"),
                  steps.empty() ? "" : " from " + steps);
  if (run.processes.size() > 1) {
    text += "; processes " + run.processes.front().role();
    for (const ProcessReport& other : std::span(run.processes).subspan(1))
      text += ", " + other.role();
  }
  return line("seen", text);
}

std::string remark_lines(const RunResult& run) {
  std::string text;
  const auto caught = std::ranges::count(run.out_of_memory, false, &OutOfMemoryEvent::fatal);
  if (caught > 0) {
    const OutOfMemoryEvent& first = run.out_of_memory.front();
    text += line("note", fmt::format("the program caught {} on {} and went on; the first was a "
                                     "request for {} in epoch {}, {}",
                                     count_of(caught, "out-of-memory error"), labelled(first.pool),
                                     format_size(first.requested.value_or(0)), first.moment.epoch,
                                     first.moment.phase));
  }
  for (const auto& [pool, reason] : run.unmeasured) {
    text += line("absent", fmt::format("pool {}: {}", pool, reason));
  }
  for (const Comparison& better : run.judgement.improvements) {
    text += line("better",
                 fmt::format("{} {} in {}: {}, down from {}", labelled(better.pool),
                             name_of(better.measure), better.phase, amount(better, better.measured),
                             amount(better, better.baseline)));
  }
  if (run.judgement.verdict != Verdict::kPass) {
    const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
    for (const auto& [key, baseline, measured] : run.environment_changes) {
      text += line("differs", fmt::format("{} is {}, and was {} for the baseline", key,
                                          shown(measured), shown(baseline)));
    }
  }
  for (const std::string& note : run.notes) text += line("note", note);
  return text;
}

std::string next_step(const RunResult& run, Verb verb, const std::string& program) {
  if (verb != Verb::kCheck || !run.missing_ranks().empty()) return "";
  const std::string update = program + " " + shell_line(run.to_record);
  const Judgement& judgement = run.judgement;
  if (run.canary) {
    if (judgement.verdict != Verdict::kPass) return "";
    return line("next",
                "the known bug passed: check the tolerances, and record `fixed` again with") +
           line("", update);
  }
  // A scenario's baseline is that of `fixed`, which a look at another variant should not replace.
  const bool may_record =
      run.was_measured && run.variant == "fixed" && judgement.verdict != Verdict::kUnjudged;
  if (!judgement.regressions.empty()) {
    return line("next", hint_for(judgement.regressions.front().shape)) +
           (may_record ? line("", "or, if the change is meant: " + update) : "");
  }
  if (judgement.verdict == Verdict::kUnjudged && run.was_measured) {
    return line("next", "to record a baseline: " + update);
  }
  if (may_record && !judgement.improvements.empty())
    return line("next", "to keep the gain: " + update);
  return "";
}

}  // namespace

std::string details_of(const RunResult& run, Verb verb, const Palette& palette,
                       const std::string& program) {
  if (run.canary && run.judgement.verdict == Verdict::kRegression) return "";
  std::string text;
  if (!run.judgement.reason.empty()) text += line("reason", run.judgement.reason);
  if (!run.judgement.regressions.empty()) text += regression_table(run, palette);
  return text + source_line(run) + finding_lines(run, verb) + forecast_lines(run) +
         remark_lines(run) + next_step(run, verb, program);
}

}  // namespace peakgate
