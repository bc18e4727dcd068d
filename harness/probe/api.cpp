// The functions that programs call through the headers in include/peakgate.
#include "peakgate/probe_api.h"
#include "probe/libtorch.h"
#include "probe/resident.h"
#include "probe/sampler.h"
#include "probe/session.h"
#include "probe/sites/stacks.h"
#include "record/quantity.h"

using peakgate::probe::Session;

extern "C" void peakgate_mark_v1(int mark, const char* name) {
  using peakgate::detail::Mark;
  const auto known_mark = static_cast<Mark>(mark);
  peakgate::probe::stacks::start_native();
  if (known_mark == Mark::kStepEnd) peakgate::probe::libtorch::note_runtime();
  if (const Session session; session) Session::timeline().mark(known_mark, name);
  if (known_mark == Mark::kStepEnd) peakgate::probe::exit_if_at_step_limit();
}

extern "C" int peakgate_epoch_peaks_v1(peakgate_pool_peak_v1* peaks, int capacity) {
  const Session session;
  return session ? peakgate::probe::sampler::epoch_peaks(peaks, capacity) : 0;
}

extern "C" void peakgate_simulated_pages_v1(std::int64_t bytes) {
  namespace probe = peakgate::probe;
  const Session session;
  if (!session) return;
  probe::libtorch::note_simulated_device();
  probe::resident::leave_out(bytes);
}

extern "C" std::int64_t peakgate_read_size_v1(const char* text, std::int64_t length, char* problem,
                                              std::int64_t capacity) {
  const auto size = peakgate::record::read_size({text, static_cast<std::size_t>(length)});
  if (size.problem[0] == '\0') return size.rounded();
  std::snprintf(problem, capacity, "%s", size.problem.data());
  return -1;
}
