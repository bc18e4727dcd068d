// Everything that one call of peakgate found out. Exports read this, and judge nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/fit/fit.h"
#include "analysis/forecast.h"
#include "analysis/gate/changes.h"
#include "analysis/gate/difference.h"
#include "analysis/gate/gate.h"
#include "analysis/room.h"

namespace peakgate {

enum class Verb : std::uint8_t { kRun, kUpdate, kCheck };

constexpr std::string_view name_of(Verb verb) {
  return std::array{"run", "update", "check"}[static_cast<std::size_t>(verb)];
}

constexpr std::string_view name_of(Outcome outcome) {
  constexpr std::array kNames{"completed", "out_of_memory", "timed_out", "failed"};
  return kNames[static_cast<std::size_t>(outcome)];
}

/// The variant that baselines are recorded from, and the only one of a user's command.
inline constexpr const char* kFixedVariant = "fixed";

struct RunResult {
  std::string name;
  std::string variant;
  std::string device;
  bool canary = false;
  std::vector<std::string> command;    // The user's; empty for a scenario.
  std::vector<std::string> to_record;  // The arguments that record its baseline.
  std::vector<std::string> to_reproduce;
  Outcome outcome = Outcome::kFailed;
  bool was_measured = false;  // It completed, and the probe saw all that it should.
  bool is_garbled = false;    // None of its figures is evidence.
  bool has_python = false;
  bool has_baseline = false;
  bool is_unsaved = false;  // Its baseline could not be written.
  Judgement judgement;
  std::vector<Comparison> forgiven;  // What a first run failed in, and this second did not.
  std::vector<Remark> notes;
  std::vector<ProcessReport> processes;
  std::vector<Profile> trees;
  std::optional<Ranks> ranks;
  ByPool<std::string> unmeasured;
  ByPool<Bytes> contexts;  // Of real GPUs, as in Gpu.
  std::vector<OutOfMemoryEvent> out_of_memory;
  std::vector<Forecast> forecasts;
  std::optional<Room> room;  // If it used a device whose capacity is known.
  std::optional<VirtualRun> virtual_run;
  Environment environment;
  Environment packages;
  std::string batch;
  std::vector<EnvironmentChange> environment_changes;
  std::optional<Difference> accepted;  // By `update`, from the baseline that was there.
  std::vector<Remark> warnings;

  /// Every process's findings, in the order of sort_findings.
  [[nodiscard]] std::vector<Finding> findings() const;
  [[nodiscard]] std::vector<Finding> excused() const;
  [[nodiscard]] const ByPool<Composition>& expected_peaks_of(const ProcessReport& process) const;
  [[nodiscard]] bool is_simulated() const;
  [[nodiscard]] bool lacks_headroom() const;
  [[nodiscard]] std::int64_t training_steps() const;

  /// Leaves what was measured, with its verdict and reason.
  void forget_comparisons();

  /// The baseline that it alone would make, with nothing rounded.
  [[nodiscard]] Baseline as_baseline() const;

  /// Says which ranks of a distributed job were not measured here; empty if none.
  [[nodiscard]] Remark missing_ranks() const;
};

/// When and where a result was made.
struct Provenance {
  std::string time;
  std::string folder;
  std::string program;  // How the user calls peakgate.
  std::string commit;   // Empty outside a repository.
  std::string commit_time;
  bool is_dirty = false;
};

struct Result {
  Verb verb = Verb::kRun;
  Provenance provenance;
  std::vector<RunResult> runs;
  std::optional<Fit> fit;  // Then the verb is `run`, and the runs are the trials that decide it.

  /// A regression outranks an unjudged run. A canary must fail: any other end leaves it unjudged.
  [[nodiscard]] Verdict verdict() const;

  /// 0 passed, 1 regression, 2 a baseline is unsaved, 3 could not judge. `run` gives 0 for whatever
  /// it could measure.
  [[nodiscard]] int exit_code() const;
};

/// Analyses a measurement. The verdict is `regression` if it ran out of memory, else `unjudged`.
RunResult describe_run(const Measurement& measurement, const ForecastInputs& inputs);

/// What the run shows against a baseline, whether or not it completed.
Judgement judge(const RunResult& run, const Baseline& baseline, const Tolerances& tolerances);

/// Gives a run its verdict. One that was not measured in full can fail, but not pass.
void apply_baseline(RunResult& run, const Baseline& baseline, const Tolerances& tolerances);

}  // namespace peakgate
