#include "export/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "export/difference_text.h"
#include "export/faults.h"
#include "export/peak_text.h"
#include "export/phrases.h"
#include "export/status.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("  {:<10}{}\n", label, text);
}

/// What a regression shares with the finding that is behind it.
using Key = std::tuple<std::string, std::string, Shape>;

Key key_of(const auto& item) { return {item.process, item.pool, item.shape}; }

std::string regression_table(const RunResult& run, const Palette& palette) {
  Table table({"pool", "process", "shape", ">epoch", "phase", "measure", ">baseline", ">measured",
               ">set apart", ">grew by", ">allowance"});
  const std::vector<Comparison> shown = telling(run.judgement.regressions);
  for (const Comparison& regression : shown) {
    table.add({labelled(regression.pool, run.device),
               run.processes.size() > 1 ? regression.process : "",
               std::string(name_of(regression.shape)),
               std::to_string(regression.epoch),
               regression.phase,
               std::string(name_of(regression.measure)),
               amount(regression, regression.baseline),
               amount(regression, regression.measured),
               shift_of(regression),
               {amount(regression, regression.rise()), Colour::kBad},
               amount(regression, regression.allowance())});
  }
  const std::size_t more = run.judgement.regressions.size() - shown.size();
  return table.render(palette, "  ") +
         (more == 0 ? "" : fmt::format("  and {} more in these pools; see result.json\n", more));
}

std::string cause_lines(const Attribution& cause, const Style& style) {
  constexpr std::size_t kMostSites = 3;
  std::string text;
  for (const Site& site : cause.sites | std::views::take(kMostSites)) {
    const bool is_first = text.empty();
    text += line(is_first ? "allocated" : "", describe(site));
    if (is_first && !site.origin->source.empty()) text += line("", "  " + site.origin->source);
    if (!style.shows_stacks) continue;
    for (const Frame& frame : site.origin->stack()) text += line("", "    " + describe(frame));
  }
  if (!cause.holder.empty()) text += line("held by", cause.holder);
  return cause.advice.empty() ? text : text + line("advice", cause.advice.text);
}

/// The worst regression of each process, and its first that has other advice. A kept scalar costs
/// more heap than tensor, so its first growth in tensors is shown too.
std::string regression_causes(const RunResult& run, const Style& style) {
  std::string text;
  std::set<std::string> processes;
  std::set<std::string> with_tensor_growth;
  std::set<std::string> shown{""};
  std::map<Key, Finding> findings;
  for (const Finding& finding : run.findings()) findings.emplace(key_of(finding), finding);
  for (const Comparison& regression : telling(run.judgement.regressions)) {
    const bool is_worst = processes.insert(regression.process).second;
    const bool is_trifle = !is_growth(regression.shape) &&
                           regression.rise() < run.judgement.regressions.front().rise() / 100;
    const bool has_new_advice = !is_trifle && shown.insert(regression.cause.advice.key).second;
    const bool is_exact = is_tensor_pool(regression.pool) && is_growth(regression.shape) &&
                          with_tensor_growth.insert(regression.process).second;
    if (!is_worst && !has_new_advice && !is_exact && !is_limited_pool(regression.pool)) continue;
    std::string cause = cause_lines(regression.cause, style);
    if (!is_worst && regression.pool == kSharedPool) cause.clear();  // Its lines are the tensors'.
    if (const auto finding = findings.find(key_of(regression)); finding != findings.end()) {
      text += line("found", describe(finding->second, run.device));
    } else if (!cause.empty()) {
      text += line("found", fmt::format("a rise in {}, in {}",
                                        in_words(regression.pool, regression.process, run.device),
                                        regression.phase));
    }
    text += cause;
  }
  return text;
}

/// Leaves out the lines and advice that the `causes` after it have.
std::string account_lines(const RunResult& run, const std::string& causes, const Style& style) {
  const auto fatal = std::ranges::find_if(run.out_of_memory, &OutOfMemoryEvent::fatal);
  if (fatal == run.out_of_memory.end()) return "";
  const std::optional<CardAccount>& account = fatal->account;
  if (!account) return "";
  std::string text;
  for (const std::string& part : describe(*account))
    text += line(text.empty() ? "the card" : "", part);
  Attribution cause = fatal->cause;
  const auto is_told = [&](const std::string& words) {
    return causes.find(words) != std::string::npos;
  };
  std::erase_if(cause.sites,
                [&](const Site& site) { return is_told(describe(site.origin->place)); });
  if (is_told(cause.advice.text)) cause.advice = {};
  return text + cause_lines(cause, style);
}

/// Beside a failure elsewhere it would distract, and a healthy scenario's is no news.
std::string peak_lines(const RunResult& run, Verb verb, const Style& style) {
  const std::optional<ShownPeak> peak = main_peak_of(run);
  const std::vector<Comparison>& failures = run.judgement.regressions;
  const bool explains = is_explained_by_peak(run);
  const bool is_wanted = failures.empty() && (!run.command.empty() || verb == Verb::kRun);
  const bool is_told_as_change = run.accepted && !run.accepted->peaks.empty();
  if (!peak || is_told_as_change || !(explains || is_wanted)) return "";
  const Remark advice = advice_on(*peak, run);
  const bool has_advice = !advice.empty() && (explains || verb == Verb::kRun);
  const bool is_same = peak->before != nullptr && peak->before->kinds == peak->now->kinds;
  return line("peak", describe(*peak, run.device)) +
         (is_same ? "" : kind_table(*peak, style.palette, std::string(12, ' '))) +
         (has_advice ? line("advice", advice.text) : "");
}

std::string finding_lines(const RunResult& run, Verb verb, const Style& style) {
  std::string text;
  std::set<std::string> shown;  // The same lines are often behind several pools and shapes.
  for (const Finding& finding :
       further_findings(run, style.shows_only_growth ? Verb::kCheck : verb)) {
    text += line(is_growth(finding.shape) ? "warning" : "found", describe(finding, run.device));
    const std::string cause = cause_lines(finding.cause, style);
    const bool is_worth_it = is_growth(finding.shape) || finding.bytes >= (1 << 20);
    if (is_worth_it && shown.insert(cause).second) text += cause;
  }
  return text;
}

/// A scenario's are always its marks.
std::string source_line(const RunResult& run) {
  if (run.command.empty() || run.processes.empty()) return "";
  const auto& [epochs, steps] = run.processes.front().sources;
  if (epochs.empty() && steps.empty()) return "";
  std::string text = extent_of(run);
  constexpr std::size_t kMostListed = 40;
  for (std::size_t i = 0;
       run.processes.size() > 1 && i < std::min(run.processes.size(), kMostListed); ++i) {
    text += (i == 0 ? "; processes " : ", ") + run.processes[i].role();
  }
  if (run.processes.size() > kMostListed)
    text += fmt::format(" and {} more", run.processes.size() - kMostListed);
  return line("seen", text);
}

std::string remark_lines(const RunResult& run) {
  std::string text;
  for (const Forecast& forecast : shown_forecasts(run))
    text += line("forecast", describe(forecast, run.device));
  if (const std::string headroom = headroom_of(run); !headroom.empty())
    text += line("headroom", headroom);
  if (run.virtual_run && !run.command.empty())
    text += line("virtual", describe(run.virtual_run->gpu) + "; no GPU was used");
  for (const auto& [pool, bytes] : run.contexts)
    text +=
        line("context", fmt::format("{} more of {}, with its modules", format_size(bytes), pool));
  if (const std::string caught = caught_errors_of(run); !caught.empty())
    text += line("note", caught);
  for (const auto& [pool, reason] : run.unmeasured)
    text += line("absent", fmt::format("pool {}: {}", pool, reason));
  for (const Comparison& better : run.judgement.improvements) {
    // Where a failure has moved the pages, that is no gain.
    if (run.judgement.regressions.empty() || !is_resident_pool(better.pool))
      text += line("better", describe_gain(better, run.device));
  }
  for (const EnvironmentChange& change : run.environment_changes)
    text += line("differs", describe(change, "for the baseline"));
  for (const Remark& note : notes_of(run)) text += line("note", note.text);
  return text;
}

std::string next_step(const RunResult& run, Verb verb, const Style& style) {
  if (verb != Verb::kCheck || !run.missing_ranks().empty()) return "";
  const ToRecord reason = reason_to_record(run, verb);
  const std::string update = style.program + " " + shell_line(run.to_record);
  if (!run.judgement.regressions.empty()) {
    const Comparison& worst = run.judgement.regressions.front();
    const bool may_explain =
        !style.was_explained && (is_tensor_pool(worst.pool) || worst.pool == kHeapPool) &&
        worst.cause.when && !worst.cause.sites.empty() && worst.cause.holder.empty();
    return line("next",
                hint_for(worst.shape) + (may_explain ? "; --explain names the holder" : "")) +
           (reason == ToRecord::kIfMeant ? line("", "or, if the change is meant: " + update) : "");
  }
  switch (reason) {
    case ToRecord::kCanaryPassed:
      return line("next",
                  "the known bug passed: check the tolerances, and record `fixed` again with") +
             line("", update);
    case ToRecord::kNoneYet:
      return line("next", "to record a baseline: " + update);
    case ToRecord::kIfMeant:
      return line("next", "if the change is meant: " + update);
    case ToRecord::kToKeepGain:
      return line("next", "to keep the gain: " + update);
    case ToRecord::kNo:
      break;
  }
  if (!run.was_measured || !run.to_record.empty()) return "";
  return line("next", "find out why it stopped so early, as by resuming from a checkpoint");
}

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

std::string details_of(const RunResult& run, Verb verb, const Style& style) {
  if (run.canary && run.judgement.verdict == Verdict::kRegression) return "";
  std::string text;
  if (run.outcome != Outcome::kOutOfMemory && !run.judgement.regressions.empty())
    text += "  " + capitalized(headline_of(faults_of(run, verb).front(), run.device)) + ".\n";
  if (!run.judgement.reason.empty()) text += line("reason", run.judgement.reason.text);
  text += peak_lines(run, verb, style);
  if (!run.judgement.regressions.empty()) text += regression_table(run, style.palette);
  if (run.accepted && !run.accepted->is_empty())
    text += difference_to_text(*run.accepted, run.device, style.palette);
  for (const Remark& warning : warnings_of(run)) text += line("warning", warning.text);
  const std::string causes = regression_causes(run, style) + finding_lines(run, verb, style);
  return text + account_lines(run, causes, style) + causes + source_line(run) + remark_lines(run) +
         next_step(run, verb, style);
}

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
