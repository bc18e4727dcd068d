#include "export/account.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "export/faults.h"
#include "export/fit_text.h"
#include "export/peak_text.h"
#include "export/phrases.h"
#include "export/result_json.h"
#include "export/status.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

constexpr std::size_t kMostSites = 10;
constexpr std::size_t kMostOfAKind = 8;

Json status_to_json(Status status) {
  return {{"name", words_for(status).name}, {"tone", words_for(status).tone}};
}

Json fact(std::string_view label, const std::string& text, bool is_code = false) {
  return {{"label", label}, {"text", text}, {"is_code", is_code}};
}

/// A fact for each of the first few items.
void add_few(Json& facts, std::string_view label, const auto& items, const auto& describe_item) {
  for (const auto& item : items | std::views::take(kMostOfAKind))
    facts.push_back(fact(label, describe_item(item)));
  if (items.size() > kMostOfAKind)
    facts.push_back(
        fact(label, fmt::format("and {} more; see result.json", items.size() - kMostOfAKind)));
}

Json frame_to_json(const Frame& frame) {
  const std::string location = describe(Frame{frame.file, frame.line, "", frame.module});
  return {{"file", frame.file},
          {"line", frame.line},
          {"function", frame.function},
          {"location", location.empty() ? "unknown code" : location}};
}

Json site_fact(const Site& site) {
  std::string size = format_size(site.bytes);
  if (site.is_estimate) size = "about " + size + " (estimated)";
  if (site.baseline) size += ", was " + format_size(*site.baseline);
  if (site.life) size += ", born in " + site.life->born;
  if (site.life && !site.life->released.empty()) size += ", released in " + site.life->released;
  Json json = fact("Where", describe(site.origin->place) + ": " + size);
  json["site"] = {{"place", frame_to_json(site.origin->place)},
                  {"source", site.origin->source},
                  {"size", size},
                  {"stack", array_of(site.origin->stack(), frame_to_json)}};
  return json;
}

std::string describe_rise(const Comparison& one) {
  std::string when = "in " + one.phase;
  if (one.measure != Measure::kGrowth)
    when = fmt::format("at the {} of {}", name_of(one.measure), one.phase);
  if (one.phase != kImportsPhase && one.phase != kSetupPhase && one.phase != kTeardownPhase)
    when += fmt::format(", epoch {}", one.epoch);
  if (!shift_of(one).empty()) {
    when += fmt::format(", of which {} {} is set apart", format_size(std::abs(one.shift)),
                        one.shift > 0 ? "more" : "less");
  }
  return fmt::format("{} → {} {}; up to {} passes", amount(one, one.baseline),
                     amount(one, one.measured), when, amount(one, one.allowed));
}

/// What is said of one run.
class Account {
 public:
  Account(const RunResult& run, const Result& result) : run_(run), result_(result) {}

  /// By status, then causes before symptoms, then by size.
  [[nodiscard]] auto badness() const {
    if (faults_.empty() || !is_about_a_fault_ || status_ == Status::kCanaryCaught)
      return std::tuple(status_, true, !caution_, Bytes{0});
    return std::tuple(status_, false, !is_cause_pool(faults_[0].pool), -faults_[0].size());
  }

  [[nodiscard]] Json to_json() const {
    const bool is_noteworthy = status_ < Status::kMeasured ||
                               (status_ == Status::kMeasured && !faults_.empty()) ||
                               (status_ == Status::kPass && caution_);
    return {{"status", status_to_json(status_)},
            {"is_noteworthy", is_noteworthy},
            {"title", title_of(run_)},
            {"headline", headline()},
            {"gist", gist()},
            {"peaks", peaks()},
            {"headroom", headroom_of(run_)},
            {"peak", peak()},
            {"main", main_facts()},
            {"faults", array_of(faults_, [this](const Fault& one) { return fault_to_json(one); })},
            {"faults_in_main", is_about_a_fault_ ? 1 : 0},
            {"other_faults", other_faults()},
            {"warning", warning()},
            {"remarks", remarks()},
            {"forecasts", array_of(shown_forecasts(run_), forecast_to_json)},
            {"extent", run_.processes.empty() ? Json() : fact("Length", extent())},
            {"reproduce", reproduce()},
            {"record", record()}};
  }

 private:
  /// What happened, in a line.
  [[nodiscard]] std::string headline() const {
    const auto fatal = std::ranges::find_if(run_.out_of_memory, &OutOfMemoryEvent::fatal);
    if (run_.outcome == Outcome::kOutOfMemory && fatal != run_.out_of_memory.end()) {
      return fmt::format("ran out of {} memory in epoch {}, {}",
                         is_device_pool(fatal->pool) ? labelled(fatal->pool, run_.device) : "host",
                         fatal->moment.epoch, fatal->moment.phase);
    }
    if (run_.lacks_headroom() && run_.judgement.regressions.empty())
      return run_.judgement.reason.text;
    if (is_about_a_fault_ && !faults_.empty()) {
      return headline_of(faults_[0], run_.device);
    }
    if (status_ == Status::kUnjudged && !run_.judgement.reason.empty())
      return run_.judgement.reason.text;
    std::string text(words_for(status_).headline);
    if (status_ != Status::kPass || !caution_) return text;
    return text + (run_.forgiven.empty() ? ", with new growth that is too slow to fail"
                                         : ", but only in a second run");
  }

  [[nodiscard]] Json peaks() const {
    const Peaks highest = highest_peaks(run_);
    const bool is_estimate = run_.virtual_run && !run_.virtual_run->made_up.empty();
    Json json = Json::object();
    for (const auto& [kind, size] :
         {std::pair("device", highest.device), {"cpu", highest.cpu}, {"heap", highest.heap}}) {
      if (!size.empty()) json[kind] = (is_estimate ? "about " : "") + size;
    }
    return json;
  }

  [[nodiscard]] Json peak() const {
    const std::optional<ShownPeak> shown = main_peak_of(run_);
    if (!shown) return {};
    return {{"process", shown->process},
            {"pool", shown->pool},
            {"sentence", capitalized(describe(*shown, run_.device))},
            {"rows", kind_rows(*shown)},
            {"advice", advice_on(*shown, run_).text},
            {"explains", is_explained_by_peak(run_)}};
  }

  /// For a list of runs.
  [[nodiscard]] std::string gist() const {
    if (status_ < Status::kMeasured) return headline();
    std::string text;
    if (!faults_.empty() && status_ != Status::kCanaryCaught)
      text = "warning: " + headline_of(faults_[0], run_.device);
    const char* before = text.empty() ? "peaks: " : "; peaks: ";
    const Json all = peaks();
    for (const auto& [kind, size] : all.items())
      text += fmt::format("{}{} {}", std::exchange(before, ", "), kind, size.get<std::string>());
    return text;
  }

  /// By how much, where to look, who holds it, and what to do.
  [[nodiscard]] Json facts_of(const Fault& fault) const {
    Json facts = Json::array();
    if (fault.level) facts.push_back(fact("Level", describe_rise(*fault.level)));
    if (fault.growth &&
        (fault.growth->baseline > 0 || !fault.finding))  // Else the finding says it.
      facts.push_back(fact("Growth", describe_rise(*fault.growth)));
    if (fault.finding) facts.push_back(fact("Found", describe(*fault.finding, run_.device)));
    const auto& [sites, when, holder, advice] = fault.cause;
    for (const Site& site : sites | std::views::take(kMostSites)) facts.push_back(site_fact(site));
    if (!holder.empty()) facts.push_back(fact("Holder", holder, /*is_code=*/true));
    const std::optional<ShownPeak> shown = main_peak_of(run_);
    const bool is_of_peak = shown && shown->pool == fault.pool && is_explained_by_peak(run_);
    const Remark best = advice.empty() && is_of_peak ? advice_on(*shown, run_) : advice;
    facts.push_back(fact("Advice", best.empty() ? hint_for(fault.shape) : best.text));
    return facts;
  }

  [[nodiscard]] Json fault_to_json(const Fault& fault) const {
    return {{"process", fault.process},
            {"pool", fault.pool},
            {"label", fault.level || fault.growth ? "Also" : "Warning"},
            {"headline", headline_of(fault, run_.device)},
            {"level", fault.level ? comparison_to_json(*fault.level) : Json()},
            {"lacks_holder", fault.cause.holder.empty() && !fault.cause.sites.empty()},
            {"facts", facts_of(fault)}};
  }

  /// What explains the headline.
  [[nodiscard]] Json main_facts() const {
    Json facts = Json::array();
    const std::string& reason = run_.judgement.reason.text;
    if (!reason.empty() && reason != headline()) facts.push_back(fact("Reason", reason));
    for (const OutOfMemoryEvent& event : run_.out_of_memory) {
      if (event.account)
        facts.push_back(
            fact("The card", fmt::format("{}", fmt::join(describe(*event.account), "; "))));
    }
    if (status_ == Status::kCanaryMissed)
      facts.push_back(
          fact("Advice", "check the tolerances, and record the baseline of fixed again"));
    if (const std::optional<ShownPeak> shown = main_peak_of(run_);
        shown && is_explained_by_peak(run_))
      facts.push_back(fact("Peak", describe(*shown, run_.device) + "; " + leading_kind(*shown)));
    if (is_about_a_fault_ && !faults_.empty())
      std::ranges::move(facts_of(faults_[0]), std::back_inserter(facts));
    add_few(facts, "Differs", run_.environment_changes,
            [](const EnvironmentChange& change) { return describe(change, "for the baseline"); });
    if (const std::optional<VirtualRun>& own = run_.virtual_run) {
      facts.push_back(fact(
          "Virtual", describe(own->gpu) + "; no GPU was used, and reserved memory is an estimate"));
    }
    return facts;
  }

  /// A line for each that the main facts leave out.
  [[nodiscard]] Json other_faults() const {
    Json facts = Json::array();
    std::vector<Fault> regressed;
    std::vector<Finding> seen;
    for (const Fault& fault : faults_ | std::views::drop(is_about_a_fault_ ? 1 : 0)) {
      if (fault.level || fault.growth) {
        regressed.push_back(fault);
      } else if (fault.finding) {
        seen.push_back(*fault.finding);
      }
    }
    add_few(facts, "Also", regressed,
            [&](const Fault& one) { return headline_of(one, run_.device); });
    add_few(facts, "Warning", seen, [&](const Finding& one) { return describe(one, run_.device); });
    return facts;
  }

  /// The one thing to point out in a run that did not fail.
  [[nodiscard]] Json warning() const {
    if (status_ < Status::kMeasured || status_ == Status::kCanaryCaught) return {};
    if (caution_) return fault_to_json(*caution_);
    return faults_.empty() ? Json() : fault_to_json(faults_[0]);
  }

  [[nodiscard]] Json remarks() const {
    Json facts = Json::array();
    const auto described = [&](const auto& one) { return describe(one, run_.device); };
    if (const std::string headroom = headroom_of(run_); !headroom.empty())
      facts.push_back(fact("Headroom", headroom));
    add_few(facts, "Forecast", shown_forecasts(run_), described);
    const auto key_of = [](const Finding& one) {
      return std::tuple(one.process, one.pool, one.phase, one.shape);
    };
    std::set<decltype(key_of({}))> told;
    for (const Fault& fault : faults_) {
      if (fault.finding) told.insert(key_of(*fault.finding));
    }
    std::vector<Finding> untold = further_findings(run_, result_.verb);
    std::erase_if(untold, [&](const Finding& one) { return told.contains(key_of(one)); });
    add_few(facts, "Seen", untold, described);
    if (const std::string caught = caught_errors_of(run_); !caught.empty())
      facts.push_back(fact("Note", caught));
    for (const auto& [pool, why] : run_.unmeasured)
      facts.push_back(fact("Absent", fmt::format("pool {}: {}", pool, why)));
    add_few(facts, "Better", run_.judgement.improvements,
            [&](const Comparison& better) { return describe_gain(better, run_.device); });
    for (const Remark& note : warnings_and_notes_of(run_)) facts.push_back(fact("Note", note.text));
    return facts;
  }

  [[nodiscard]] std::string extent() const {
    const std::size_t count = run_.processes.size();
    return extent_of(run_) + (count > 1 ? fmt::format(", {} processes", count) : "");
  }

  [[nodiscard]] Json command(std::string_view label,
                             const std::vector<std::string>& arguments) const {
    return fact(label, shell_line({result_.provenance.program}) + " " + shell_line(arguments),
                /*is_code=*/true);
  }

  [[nodiscard]] Json reproduce() const {
    if (!run_.to_reproduce.empty()) return command("Reproduce", run_.to_reproduce);
    return run_.command.empty() ? Json()
                                : fact("Command", shell_line(run_.command), /*is_code=*/true);
  }

  [[nodiscard]] Json record() const {
    constexpr std::array kLabels{"", "To record", "To record", "If it is meant", "Keep the gain"};
    const ToRecord reason = reason_to_record(run_, result_.verb);
    if (reason == ToRecord::kNo) return {};
    return command(kLabels.at(static_cast<std::size_t>(reason)), run_.to_record);
  }

  const RunResult& run_;
  const Result& result_;
  Status status_ = status_of(run_, result_.verb);
  bool is_about_a_fault_ =
      run_.judgement.verdict == Verdict::kRegression || status_ == Status::kMeasured;
  std::vector<Fault> faults_ = faults_of(run_, result_.verb);
  std::optional<Fault> caution_ = caution_of(run_);
};

}  // namespace

Json results_with_accounts(std::span<const Result> results) {
  Json documents = Json::array();
  Status overall = Status::kCanaryCaught;
  for (const Result& result : results) {
    documents.push_back(result_document(result));
    if (result.fit)
      documents.back()["fit"]["account"] = {{"lines", answer_lines(result)},
                                            {"table", answer_rows(*result.fit)}};
    overall = std::min(overall, status_of(result));
  }
  std::vector<std::pair<decltype(std::declval<Account>().badness()), Json*>> order;
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (std::size_t number = 0; number < results[i].runs.size(); ++number) {
      const Account account(results[i].runs[number], results[i]);
      order.emplace_back(account.badness(),
                         &(documents[i]["runs"][number]["account"] = account.to_json()));
    }
  }
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
  for (std::size_t rank = 0; rank < order.size(); ++rank) (*order[rank].second)["rank"] = rank;
  return {{"status", status_to_json(overall)},
          {"tally", tally(results)},
          {"results", std::move(documents)}};
}

}  // namespace peakgate
