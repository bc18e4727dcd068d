#include "export/status.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "support/text.h"

namespace peakgate {

const StatusWords& words_for(Status status) {
  static constexpr std::array<StatusWords, 8> kWords{
      {{"out of memory", "bad", "ran out of memory", "ran out of memory"},
       {"regression", "bad", "regressed", "over its baseline"},
       {"canary missed", "doubt", "of the canaries passed, so the gate is not to be trusted",
        "the known bug passed its gate"},
       {"unjudged", "doubt", "could not be judged", "could not be judged"},
       {"measured", "plain", "measured", "not compared with a baseline"},
       {"pass", "good", "passed", "within its baseline"},
       {"recorded", "good", "recorded", "its baseline was recorded"},
       {"canary caught", "good", "canaries caught", "over its baseline"}}};
  return kWords.at(static_cast<std::size_t>(status));
}

Status status_of(const RunResult& run, Verb verb) {
  if (run.judgement.verdict == Verdict::kRegression) {
    if (run.canary) return Status::kCanaryCaught;
    return run.outcome == Outcome::kOutOfMemory ? Status::kOutOfMemory : Status::kRegression;
  }
  if (run.judgement.verdict == Verdict::kPass) {
    if (run.canary) return Status::kCanaryMissed;
    return verb == Verb::kUpdate ? Status::kRecorded : Status::kPass;
  }
  return verb == Verb::kRun && run.was_measured ? Status::kMeasured : Status::kUnjudged;
}

Status status_of(const Result& result) {
  if (result.verdict() == Verdict::kRegression) return Status::kRegression;
  if (result.exit_code() != 0) return Status::kUnjudged;
  if (result.verb == Verb::kRun) return Status::kMeasured;
  return result.verb == Verb::kUpdate ? Status::kRecorded : Status::kPass;
}

std::string tally(std::span<const Result> results) {
  std::map<Status, int> counts;
  std::int64_t runs = 0;
  std::int64_t on_virtual = 0;
  for (const Result& result : results) {
    for (const RunResult& run : result.runs) ++counts[status_of(run, result.verb)];
    runs += std::ssize(result.runs);
    on_virtual += std::ranges::count_if(result.runs, is_virtual, &RunResult::device);
  }
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) {
    const bool is_one_canary = status == Status::kCanaryCaught && count == 1;
    const StatusWords& words = words_for(status);
    parts.push_back(fmt::format("{} {}", count, is_one_canary ? words.name : words.counted_as));
  }
  if (on_virtual > 0)
    parts.push_back((on_virtual < runs ? fmt::format("{} of them ", on_virtual) : "") +
                    "on a virtual GPU");
  if (const auto empty =
          std::ranges::count_if(results, [](const Result& r) { return r.runs.empty(); }))
    parts.push_back(count_of(empty, "result") + " with no runs");
  return fmt::format("{}", fmt::join(parts, ", "));
}

ToRecord reason_to_record(const RunResult& run, Verb verb) {
  if (verb != Verb::kCheck || !run.was_measured || run.to_record.empty() || run.lacks_headroom() ||
      !run.missing_ranks().empty())
    return ToRecord::kNo;
  const Status status = status_of(run, verb);
  if (run.canary) return status == Status::kCanaryMissed ? ToRecord::kCanaryPassed : ToRecord::kNo;
  if (status == Status::kUnjudged)
    return run.has_baseline ? ToRecord::kIfMeant : ToRecord::kNoneYet;
  // A scenario's baseline is that of `fixed`, which a look at another variant should not replace.
  if (run.variant != kFixedVariant) return ToRecord::kNo;
  if (status == Status::kRegression) return ToRecord::kIfMeant;
  return run.judgement.improvements.empty() ? ToRecord::kNo : ToRecord::kToKeepGain;
}

}  // namespace peakgate
