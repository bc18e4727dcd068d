#include "cli/session.h"
#include "cli/verbs.h"

namespace peakgate::verbs {

int run(const Options& options) {
  Session session(Verb::kRun, options);
  return session.run([&](const Job& job) {
    return session.measure_repeatedly(job, job.repeat.value_or(1)).back();
  });
}

}  // namespace peakgate::verbs
