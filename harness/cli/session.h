// What `run`, `update` and `check` share: running the jobs, and giving out the result.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/result.h"
#include "cli/plan.h"
#include "cli/replay.h"

namespace peakgate {

/// "run 2 of 3"; empty for an only run.
std::string run_label(int number, int count);

class Session {
 public:
  /// For the jobs that the options name. With --from, their runs are a recording's.
  Session(Verb verb, const Options& options);

  /// `inputs` are the results that it starts from. None is ever replaced: if --out has one,
  /// `update --from` writes nothing there, and any other call throws InputError.
  Session(Verb verb, const Options& options, std::vector<Job> jobs,
          const std::vector<std::string>& inputs = {});

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }

  /// Calls `conclude` for each job, then writes, draws and prints the result. Returns the exit
  /// code.
  int run(const std::function<RunResult(const Job&)>& conclude);

  /// One fresh process. `why` is shown with the progress, to announce a second or later run.
  RunResult measure(const Job& job, const std::string& why = "");

  /// False once a recording has no further run of the job.
  [[nodiscard]] bool can_measure(const Job& job) const;

  /// Measures up to `count` times, and stops after a run that fails.
  std::vector<RunResult> measure_repeatedly(const Job& job, int count);

  /// Runs the job once more, collecting at every step, and gives its heap's growth to the `runs`.
  void tell_garbage_apart(Job job, std::span<RunResult> runs);

 private:
  void hold_to_headroom(const Job& job, double headroom, RunResult& run);
  void announce(const RunResult& run, const std::string& why) const;
  std::optional<Measurement> ask(const Job& job, const RunResult& run,
                                 const std::vector<Question>& questions);
  /// Runs the program and records it, or takes the recording's next such run if there is one.
  std::optional<Measurement> obtain(const Job& job, const Program& program);

  const Options& options_;
  std::optional<Replay> replay_;
  RecordingWriter recording_;
  std::vector<Job> jobs_;
  bool reads_out_ = false;
  bool has_measured_ = false;
  Result result_;
  Supervisor supervisor_;
};

}  // namespace peakgate
