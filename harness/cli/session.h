// What `run`, `update` and `check` share: running the jobs, and giving out the result.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/result.h"
#include "cli/plan.h"

namespace peakgate {

/// "run 2 of 3"; empty for an only run.
std::string run_label(int number, int count);

class Session {
 public:
  /// Throws InputError if the options do not make a plan.
  Session(Verb verb, const Options& options);

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }

  /// Calls `conclude` for each job, then writes, draws and prints the result. Returns the exit
  /// code.
  int run(const std::function<RunResult(const Job&)>& conclude);

  /// One fresh process. `why` is shown with the progress, to announce a second or later run.
  RunResult measure(const Job& job, const std::string& why = "");

  /// Measures up to `count` times, and stops after a run that fails.
  std::vector<RunResult> measure_repeatedly(const Job& job, int count);

 private:
  void prepare_output() const;

  const Options& options_;
  std::vector<Job> jobs_;
  Result result_;
  Supervisor supervisor_;
};

}  // namespace peakgate
