#include "export/peak_text.h"

#include <fmt/format.h>

#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "export/phrases.h"
#include "support/units.h"

namespace peakgate {
namespace {

std::string signed_size(Bytes change) {
  return change == 0 ? "" : (change > 0 ? "+" : "-") + format_size(std::abs(change));
}

ShownPeak peak_in(const RunResult& run, const ProcessReport& process, const std::string& pool) {
  const ByPool<Composition>& expected = run.expected_peaks_of(process);
  return {process.role(), pool, &process.profile.peaks.at(pool),
          expected.contains(pool) ? &expected.at(pool) : nullptr};
}

/// result.json has the folder.
std::string short_place(const Frame& place) {
  return describe(
      Frame{place.file.substr(place.file.rfind('/') + 1), place.file.empty() ? 0 : place.line});
}

}  // namespace

std::optional<ShownPeak> main_peak_of(const RunResult& run) {
  const ByRole processes(run.processes);
  for (const Comparison& regression : run.judgement.regressions) {
    const ProcessReport* process = processes[regression.process];
    if (!regression.kind.empty() && process != nullptr &&
        process->profile.peaks.contains(regression.pool))
      return peak_in(run, *process, regression.pool);
  }
  if (run.processes.empty() || run.processes.front().profile.peaks.empty()) return std::nullopt;
  const auto weight = [](const auto& entry) {
    return std::pair(is_device_pool(entry.first), entry.second.kinds.total());
  };
  const ProcessReport& first = run.processes.front();
  return peak_in(run, first, std::ranges::max_element(first.profile.peaks, {}, weight)->first);
}

bool is_explained_by_peak(const RunResult& run) {
  return run.outcome == Outcome::kOutOfMemory ||
         (run.lacks_headroom() && run.judgement.regressions.empty()) ||
         std::ranges::any_of(run.judgement.regressions,
                             [](auto& one) { return !one.kind.empty(); });
}

Remark advice_on(const ShownPeak& peak, const RunResult& run) {
  const bool has_growth = std::ranges::any_of(run.findings(), [&](const Finding& one) {
    return one.pool == peak.pool && is_growth(one.shape) &&
           peak.now->advice.key != say::kKeyValueCache.key;
  });
  // A forward pass that was cut short may have been on its way to backward.
  const bool is_unsure = run.outcome == Outcome::kOutOfMemory &&
                         peak.now->advice.key == say::kEvaluationGraph.key &&
                         peak.now->moment.phase != kValidationPhase;
  return has_growth || is_unsure ? Remark{} : peak.now->advice;
}

std::string describe(const ShownPeak& peak, const std::string& device) {
  const Composition& now = *peak.now;
  std::string text = fmt::format("{} peak at {}", in_words(peak.pool, peak.process, device),
                                 format_size(now.kinds.total()));
  if (peak.before != nullptr) {
    const Bytes change = now.kinds.total() - peak.before->kinds.total();
    text += change == 0 ? ", as before"
                        : fmt::format(", {} by {}", change > 0 ? "up" : "down",
                                      format_size(std::abs(change)));
  }
  if (now.stage.empty()) return text;  // It is a baseline's.
  const auto& [epoch, phase, step] = now.moment;
  // With no marks, set-up lasts until an optimizer has first stepped.
  const char* early = now.stage == "other" ? ", in set-up" : ", in the first step";
  text +=
      phase == kSetupPhase ? early : fmt::format(", in epoch {}, {} step {}", epoch, phase, step);
  if (now.stage == "optimizer") return text + ", in the optimizer";
  if (now.stage == "other") return text;
  return text + ", in " + now.stage + (now.module.empty() ? "" : " of " + now.module);
}

std::vector<std::vector<std::string>> kind_rows(const ShownPeak& peak) {
  std::vector<std::vector<std::string>> rows;
  for (const KindChange& one : kinds_beside(*peak.now, peak.before)) {
    const std::string part =
        one.change != 0 ? signed_size(one.of_module) : format_size(one.of_module);
    // Where parameters and their state were made is no help.
    const bool has_line = one.kind >= Kind::kOther || one.change > 0;
    rows.push_back({name_of(one.kind), format_size(one.bytes), signed_size(one.change), one.module,
                    one.module.empty() ? "" : part, has_line ? short_place(one.place) : ""});
  }
  return rows;
}

std::string kind_table(const ShownPeak& peak, const Palette& palette, const std::string& indent) {
  Table table({"kind", ">size", ">change", "most in", ">its part", "made at"});
  for (const std::vector<std::string>& row : kind_rows(peak)) {
    const Colour colour = row[2].starts_with('+') ? Colour::kBad : Colour::kGood;
    table.add({row[0], row[1], {row[2], colour}, row[3], row[4], row[5]});
  }
  return table.render(palette, indent);
}

std::string leading_kind(const ShownPeak& peak) {
  const std::vector<std::vector<std::string>> rows = kind_rows(peak);
  if (rows.empty()) return "";
  const std::vector<std::string>& row = rows.front();
  return fmt::format("{} {}{}{}", row[0],
                     row[2].starts_with('+') ? "are up by " + row[2].substr(1) : "have " + row[1],
                     row[3].empty() ? "" : ", most in " + row[3],
                     row[5].empty() ? "" : ", at " + row[5]);
}

std::string what_grew(const Comparison& regression) {
  return regression.kind + (regression.module.empty() ? "" : " of " + regression.module);
}

}  // namespace peakgate
