#include "export/fit_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "export/faults.h"
#include "export/phrases.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string size(double bytes) { return format_size(std::llround(std::clamp(bytes, 0.0, 0x1p60))); }

/// "batch 24", or "the job".
std::string subject(const Trial& trial, const Range& range) {
  return range.name.empty() ? "the job" : fmt::format("{} {}", range.name, trial.value);
}

std::string with_headroom(const Fit& fit) {
  return fit.headroom > 0 ? fmt::format(" with {} kept free", percent(fit.headroom)) : "";
}

std::string verdict_of(const Search& search, const Fit& fit) {
  const Trial* top = search.largest();
  const Trial* over = search.smallest_too_large();
  if (const Trial* failed = search.failure()) {
    return fmt::format(
        "No answer: the trial of {} failed, as {}.{}", subject(*failed, fit.range), failed->reason,
        top == nullptr ? "" : fmt::format(" At least {} fits.", subject(*top, fit.range)));
  }
  if (top == nullptr && over == nullptr) return "No answer: there was no trial.";
  if (top == nullptr) {
    return fmt::format("{} does not fit {}{}: it runs out {}.",
                       (fit.range.name.empty() ? "" : "Even ") + subject(*over, fit.range),
                       search.memory, with_headroom(fit), over->reason);
  }
  const std::string text =
      fmt::format("{} fits {}{}: {} of {}.", subject(*top, fit.range), search.memory,
                  with_headroom(fit), format_size(top->needed), format_size(search.capacity));
  if (over != nullptr) return text + fmt::format(" {} runs out {}.", over->value, over->reason);
  if (fit.range.name.empty())
    return text + fmt::format(" That leaves {}.", format_size(search.capacity - top->needed));
  return text + " The range ended first, so more may fit.";
}

std::string flatness_of(const Search& search, const Range& range) {
  const std::optional<FitLine> slope = slope_of(search);
  if (!slope || !slope->is_flat) return "";
  const std::vector<const Trial*> fits = search.fitting();
  return fmt::format(
      "memory does not rise with {0}: {1} needs {2}, and {3} needs {4}. Does the program use {0}?",
      range.name, fits.front()->value, format_size(fits.front()->needed), fits.back()->value,
      format_size(fits.back()->needed));
}

std::string slope_line(const Search& search, const Range& range) {
  const std::optional<FitLine> slope = slope_of(search);
  if (!slope || slope->is_flat || slope->per_unit <= 0) return "";
  const std::string unit = fmt::format(
      "each unit of {} takes {}{}", range.name, size(slope->per_unit),
      slope->share < 0.25 ? ""
                          : fmt::format(", {:.0f}% of it {}", 100 * std::min(slope->share, 1.0),
                                        name_of(slope->kind)));
  if (slope->fixed < 0)
    return "memory rises faster than in proportion; near the edge, " + unit + ".";
  return fmt::format("{} is fixed; {}.", size(slope->fixed), unit);
}

/// Where fragments have more than the next few values would take, they decide the edge.
std::string fragments_line(const Search& search, const Range& range) {
  const std::optional<FitLine> slope = slope_of(search);
  const Trial* over = search.smallest_too_large();
  if (!slope || over == nullptr || over->wasted < search.limit / 20 ||
      static_cast<double>(over->wasted) < 2 * slope->per_unit * static_cast<double>(range.stride))
    return "";
  return fmt::format(
      "When {} ran out, {} was cached in fragments, so other values near the edge may go either "
      "way.",
      over->value, format_size(over->wasted));
}

/// A card that it does not fit shows no whole peak, but a larger one does.
std::string shortfall_of(const Search& search, const Fit& fit) {
  for (const Search& other : fit.searches) {
    const Trial* whole = other.largest();
    if (whole != nullptr && other.choices == search.choices && fit.range.name.empty() &&
        whole->needed > search.limit)
      return fmt::format("about {} short", format_size(whole->needed - search.limit));
  }
  return "";
}

std::vector<std::string> row_of(const Search& search, const Fit& fit) {
  const Trial* top = search.largest();
  const Trial* over = search.smallest_too_large();
  const bool has_range = !fit.range.name.empty();
  std::string answer = has_range ? "none" : "no";
  if (top != nullptr) answer = has_range ? std::to_string(top->value) : "yes";
  std::string remark = has_range && top != nullptr ? "the range ended first" : "";
  if (over != nullptr)
    remark = fmt::format("{}runs out {}", has_range ? fmt::format("{} ", over->value) : "",
                         over->reason);
  if (const Trial* failed = search.failure()) {
    answer = "unknown";
    remark = fmt::format("{} failed: {}", subject(*failed, fit.range), failed->reason);
  }
  std::vector<std::string> row{search.memory};
  std::ranges::copy(search.choices | std::views::values, std::back_inserter(row));
  row.insert(
      row.end(),
      {answer, top == nullptr ? "" : format_size(top->needed), format_size(search.capacity),
       top == nullptr ? shortfall_of(search, fit) : format_size(search.capacity - top->needed),
       remark});
  return row;
}

std::string tally_of(const Fit& fit) {
  if (std::ranges::any_of(fit.searches, &Search::failure))
    return "Some searches have no answer, since a trial failed.";
  const auto fitting = std::ranges::count_if(fit.searches, &Search::largest);
  if (fitting == 0) return fmt::format("Nothing fits{}.", with_headroom(fit));
  if (!fit.range.name.empty())
    return fmt::format("The largest {} that fits{}:", fit.range.name, with_headroom(fit));
  return fmt::format("The job fits in {} of {} cases{}:", fitting, fit.searches.size(),
                     with_headroom(fit));
}

}  // namespace

std::string memory_in_words(const RunResult& run, const Search& search, bool has_device_limit) {
  if (search.is_on_host) return "the host's limit";
  const std::string card =
      run.virtual_run ? run.virtual_run->gpu.card.name + " (virtual)" : labelled(run.device);
  return has_device_limit ? "the limit on " + card : card;
}

std::string describe(const Trial& trial) {
  if (trial.end == Trial::End::kFits) return "fits, in " + format_size(trial.needed);
  return (trial.end == Trial::End::kRunsOut ? "runs out " : "failed: ") + trial.reason;
}

std::vector<std::string> answer_lines(const Result& result) {
  if (!result.fit || result.fit->searches.empty()) return {};
  const Fit& fit = *result.fit;
  const Search& first = fit.searches.front();
  const bool is_one = fit.searches.size() == 1;
  std::vector<std::string> lines{is_one ? verdict_of(first, fit) : tally_of(fit),
                                 is_one ? slope_line(first, fit.range) : ""};
  if (is_one) lines.push_back(fragments_line(first, fit.range));
  for (const Search& search : fit.searches) {
    if (std::string flat = flatness_of(search, fit.range); !flat.empty()) {
      lines.push_back(std::move(flat));
      break;
    }
  }
  for (const RunResult& run : result.runs) {
    for (const Forecast& forecast : shown_forecasts(run)) {
      if (!forecast.runs_out) continue;
      lines.push_back(
          fmt::format("But memory grows by {} a step{}, so {}.", size(forecast.bytes_per_step),
                      is_one ? "" : " in " + title_of(run), describe(forecast, run.device)));
    }
  }
  if (fit.range.name.empty()) lines.front() = capitalized(lines.front());
  std::erase(lines, "");
  return lines;
}

std::vector<std::vector<std::string>> answer_rows(const Fit& fit) {
  if (fit.searches.size() < 2) return {};
  std::vector<std::vector<std::string>> rows{{"on"}};
  std::ranges::copy(fit.searches.front().choices | std::views::keys, std::back_inserter(rows[0]));
  rows[0].insert(rows[0].end(),
                 {fit.range.name.empty() ? "fits" : fit.range.name, "needs", "of", "to spare", ""});
  for (const Search& search : fit.searches) {
    rows.push_back(row_of(search, fit));
    rows.back().resize(rows.front().size());  // A stored result may have been edited.
  }
  return rows;
}

std::string fit_to_text(const Result& result, const Style& style) {
  const std::vector<std::string> lines = answer_lines(result);
  if (!result.fit || lines.empty()) return "";
  const Colour colour = result.exit_code() == 0 ? Colour::kGood : Colour::kBad;
  std::string text = style.palette.paint(lines.front(), colour) + "\n";
  if (std::vector<std::vector<std::string>> rows = answer_rows(*result.fit); !rows.empty()) {
    for (std::string& heading :
         rows[0] | std::views::reverse | std::views::drop(1) | std::views::take(4))
      heading.insert(0, ">");
    Table table(rows[0]);
    for (const auto& row : rows | std::views::drop(1)) table.add({row.begin(), row.end()});
    text += table.render(style.palette, "  ");
  }
  for (const std::string& line : lines | std::views::drop(1)) text += line + "\n";
  if (result.runs.empty()) return text;

  // Failures come first, and the larger cards last.
  const RunResult& run = result.exit_code() == 3 ? result.runs.front() : result.runs.back();
  Style brief = style;
  brief.shows_only_growth = true;
  return text + fmt::format("\n{}\n{}", style.palette.paint(title_of(run), Colour::kHeading),
                            details_of(run, Verb::kRun, brief));
}

}  // namespace peakgate
