// What a run's verdict means for its reader, once its verb and being a canary are counted.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/result.h"

namespace peakgate {

/// From worst to best.
enum class Status : std::uint8_t {
  kOutOfMemory,
  kRegression,
  kCanaryMissed,
  kUnjudged,
  kMeasured,
  kPass,
  kRecorded,
  kCanaryCaught,
};

struct StatusWords {
  std::string_view name;
  std::string_view tone;  // "bad", "doubt", "plain" or "good".
  std::string_view counted_as;
  std::string_view headline;  // Of a run that has nothing more to say.
};

const StatusWords& words_for(Status status);
Status status_of(const RunResult& run, Verb verb);
Status status_of(const Result& result);

/// "1 regressed, 2 passed, on a virtual GPU".
std::string tally(std::span<const Result> results);

/// Why the reader of a check may want to record this run's baseline.
enum class ToRecord : std::uint8_t { kNo, kCanaryPassed, kNoneYet, kIfMeant, kToKeepGain };

ToRecord reason_to_record(const RunResult& run, Verb verb);

}  // namespace peakgate
