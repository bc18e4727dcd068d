#include "export/terminal.h"

#include <fmt/format.h>

#include "export/faults.h"
#include "export/phrases.h"
#include "export/run_details.h"
#include "export/status.h"

namespace peakgate {
namespace {

/// "leak in heap of worker:0".
std::string cause_of(const RunResult& run) {
  if (run.outcome == Outcome::kOutOfMemory) return "out of memory";
  if (run.judgement.regressions.empty()) return run.lacks_headroom() ? "headroom" : "";
  const Comparison& worst = run.judgement.regressions.front();
  const std::string_view measure =
      worst.measure == Measure::kEnd ? "more kept" : name_of(worst.measure);
  return fmt::format("{} in {}{}", worst.shape == Shape::kNone ? measure : name_of(worst.shape),
                     worst.pool, worst.process == kMainRole ? "" : " of " + worst.process);
}

/// Only `check` has a baseline to regress from.
const char* word_for_failure(Verb verb) { return verb == Verb::kCheck ? "REGRESSION" : "FAILED"; }

Table::Cell result_cell(const RunResult& run, Verb verb) {
  switch (const Status status = status_of(run, verb)) {
    case Status::kOutOfMemory:
    case Status::kRegression:
      return {fmt::format("{}: {}", word_for_failure(verb), cause_of(run)), Colour::kBad};
    case Status::kCanaryMissed:
      return {"CANARY MISSED", Colour::kBad};
    case Status::kUnjudged:
      return {"UNJUDGED", Colour::kWarning};
    case Status::kCanaryCaught:
      return {"canary caught: " + cause_of(run), Colour::kGood};
    default:
      return {std::string(words_for(status).name),
              status == Status::kMeasured ? Colour::kPlain : Colour::kGood};
  }
}

Table overview(const Result& result) {
  Table table({"name", "variant", "device", ">device peak", ">reserved (estimate)", ">cpu peak",
               ">heap peak", "result"});
  for (const RunResult& run : result.runs) {
    const Peaks peaks = highest_peaks(run);
    table.add({run.name, run.command.empty() ? run.variant : "", labelled(run.device), peaks.device,
               is_virtual(run.device) ? peaks.reserved : "", peaks.cpu, peaks.heap,
               result_cell(run, result.verb)});
  }
  return table;
}

std::string closing_line(const Result& result, const Palette& palette) {
  std::string word = palette.paint("UNJUDGED", Colour::kWarning);
  if (result.exit_code() == 1) word = palette.paint(word_for_failure(result.verb), Colour::kBad);
  if (result.exit_code() == 0) {
    word = palette.paint(result.verb == Verb::kCheck ? "PASS" : "DONE", Colour::kGood);
  }
  return fmt::format("{}: {}\n", word, tally(std::span(&result, 1)));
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
