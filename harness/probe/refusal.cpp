#include "probe/refusal.h"

#include <algorithm>
#include <cstdint>

#include "probe/ledger/counters.h"
#include "probe/peak/stages.h"
#include "probe/record_writer.h"
#include "probe/sampler.h"
#include "probe/session.h"

namespace peakgate::probe {

void log_refusal(record::Slot slot, std::size_t bytes, record::OutOfMemoryEntry entry) {
  const stages::Birth birth = stages::of_new_tensor(0);
  entry.stage = birth.stage;
  entry.module = birth.module;
  entry.follows_backward = stages::follows_backward();
  const Session session;
  if (!session) return;
  const record::Header& header = counters::header();
  counters::activate(slot);
  // If the error is fatal, the curve ends here rather than after the stack has unwound.
  sampler::sample();
  sampler::take_census();
  entry.slot = slot;
  entry.steps = header.steps;
  entry.requested = static_cast<std::int64_t>(std::min<std::size_t>(bytes, INT64_MAX));
  record_writer::append(entry);
}

}  // namespace peakgate::probe
