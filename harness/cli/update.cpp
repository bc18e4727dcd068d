#include "cli/baselines.h"
#include "cli/session.h"
#include "cli/verbs.h"

namespace peakgate::verbs {

int update(const Options& options) {
  constexpr int kDefaultRuns = 3;
  Session session(Verb::kUpdate, options);
  for (const Job& job : session.jobs()) refuse_newer_baseline(job);
  return session.run([&](const Job& job) {
    return record_baseline(session.measure_repeatedly(job, options.repeat.value_or(kDefaultRuns)),
                           job);
  });
}

}  // namespace peakgate::verbs
