#include "analysis/sentences.h"
#include "cli/session.h"
#include "cli/verbs.h"
#include "export/phrases.h"
#include "support/units.h"

namespace peakgate::verbs {
namespace {

/// A program that lets go of a leak as it ends looks the same, and only a second run could tell.
void note_garbage(RunResult& run) {
  for (const ProcessReport& process : run.processes) {
    for (const Finding& growth : process.shapes.growth) {
      if (!growth.is_garbage() || growth.is_drift()) continue;
      const std::vector<Site>& sites = growth.cause.sites;
      run.notes.push_back(say::kTakenForGarbage(
          process.role(), format_size(std::llround(growth.bytes_per_step)),
          sites.empty() ? "" : " at " + describe(sites.front().origin->place)));
      return;
    }
  }
}

}  // namespace

int run(const Options& options) {
  Session session(Verb::kRun, options);
  return session.run([&](const Job& job) {
    RunResult run = session.measure_repeatedly(job, job.repeat.value_or(1)).back();
    note_garbage(run);
    return run;
  });
}

}  // namespace peakgate::verbs
