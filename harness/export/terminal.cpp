#include "export/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/roles.h"
#include "export/phrases.h"
#include "export/run_details.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

/// The highest peak, over all epochs and processes, of the pools in the given families.
std::string highest_peak(const RunResult& run, std::initializer_list<std::string_view> families) {
  std::optional<Bytes> highest;
  for (const ProcessReport& process : run.processes) {
    for (const EpochSummary& epoch : process.epochs) {
      for (const auto& [pool, levels] : epoch.pools) {
        if (std::ranges::count(families, pool_family(pool)) == 0) continue;
        highest = std::max(highest.value_or(0), levels.peak.bytes);
      }
    }
  }
  for (const Comparison& late : run.judgement.regressions) {
    if (late.phase == kTeardownPhase && role_kind(late.process) != kTreeRole &&
        std::ranges::count(families, pool_family(late.pool)) > 0)
      highest = std::max(highest.value_or(0), late.measured);
  }
  return highest ? format_size(*highest) : "";
}

Table::Cell status_of(const RunResult& run, Verb verb) {
  const Verdict verdict = run.judgement.verdict;
  const std::vector<Comparison>& regressions = run.judgement.regressions;
  std::string cause = run.outcome == Outcome::kOutOfMemory ? "out of memory" : "";
  if (cause.empty() && !regressions.empty()) {
    const Comparison& worst = regressions.front();
    cause = fmt::format("{} in {}",
                        worst.shape == Shape::kNone ? name_of(worst.measure) : name_of(worst.shape),
                        worst.pool);
    if (worst.process != kMainRole) cause += " of " + worst.process;
  }
  if (verdict == Verdict::kRegression) {
    return run.canary ? Table::Cell("canary caught: " + cause, Colour::kGood)
                      : Table::Cell("REGRESSION: " + cause, Colour::kBad);
  }
  if (verdict == Verdict::kPass) {
    if (run.canary) return {"CANARY MISSED", Colour::kBad};
    return {verb == Verb::kUpdate ? "recorded" : "pass", Colour::kGood};
  }
  if (verb == Verb::kRun && run.was_measured) return "measured";
  return {"UNJUDGED", Colour::kWarning};
}

Table overview(const Result& result) {
  Table table({"name", "variant", "device", ">device peak", ">reserved (estimate)", ">cpu peak",
               ">heap peak", "result"});
  for (const RunResult& run : result.runs) {
    table.add({run.name, run.command.empty() ? run.variant : "", labelled(run.device),
               highest_peak(run, {kSimFamily, kCudaFamily}),
               is_virtual(run.device) ? highest_peak(run, {kReservedFamily}) : "",
               highest_peak(run, {kCpuPool}), highest_peak(run, {kHeapPool}),
               status_of(run, result.verb)});
  }
  return table;
}

std::string closing_line(const Result& result, const Palette& palette) {
  std::map<std::pair<bool, Verdict>, int> counts;
  for (const RunResult& run : result.runs) ++counts[{run.canary, run.judgement.verdict}];
  const auto measured = std::ranges::count_if(result.runs, &RunResult::was_measured);
  std::vector<std::string> parts;
  const auto say = [&](std::int64_t count, std::string_view what) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, what));
  };
  const int unjudged = counts[{false, Verdict::kUnjudged}] + counts[{true, Verdict::kUnjudged}];
  say(counts[{false, Verdict::kRegression}], "regressed");
  say(unjudged - (result.verb == Verb::kRun ? measured : 0), "could not be judged");
  say(counts[{true, Verdict::kPass}], "of the canaries passed, so the gate is not to be trusted");
  say(counts[{false, Verdict::kPass}], result.verb == Verb::kUpdate ? "recorded" : "passed");
  say(result.verb == Verb::kRun ? measured : 0, "measured");
  const int caught = counts[{true, Verdict::kRegression}];
  say(caught, caught == 1 ? "canary caught" : "canaries caught");

  std::string word = palette.paint("UNJUDGED", Colour::kWarning);
  if (result.exit_code() == 1) word = palette.paint("REGRESSION", Colour::kBad);
  if (result.exit_code() == 0) {
    word = palette.paint(result.verb == Verb::kCheck ? "PASS" : "DONE", Colour::kGood);
  }
  const auto on_virtual = std::ranges::count_if(result.runs, is_virtual, &RunResult::device);
  if (on_virtual == std::ssize(result.runs) && on_virtual > 0) {
    parts.emplace_back("on a virtual GPU");
  } else if (on_virtual > 0) {
    parts.push_back(fmt::format("{} of them on a virtual GPU", on_virtual));
  }
  return fmt::format("{}: {}\n", word, fmt::join(parts, ", "));
}

}  // namespace

std::string result_to_text(const Result& result, const Style& style) {
  const Palette& palette = style.palette;
  std::string text = overview(result).render(palette);
  for (const RunResult& run : result.runs) {
    const std::string details = details_of(run, result.verb, style);
    if (details.empty()) continue;
    text += fmt::format("\n{}\n{}", palette.paint(title_of(run), Colour::kHeading), details);
  }
  return text + "\n" + closing_line(result, palette);
}

}  // namespace peakgate
