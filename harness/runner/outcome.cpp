#include "runner/outcome.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "analysis/phases.h"
#include "analysis/pools.h"
#include "analysis/sentences.h"
#include "support/text.h"
#include "support/units.h"

namespace peakgate {
namespace {

using Kind = Ending::Kind;

Remark reason_for(const Ending& ending, const Limits& limits) {
  switch (ending.kind) {
    case Kind::kExited:
      return ending.code == 0 ? Remark{} : say::kExited(ending.code);
    case Kind::kSignalled:
      return say::kSignalled(
          ending.code, strsignal(ending.code),
          ending.code == SIGKILL ? ", as the kernel does when memory runs out" : "");
    case Kind::kTimedOut:
      return say::kTimedOut(
          std::chrono::duration<double>(limits.time.value_or(std::chrono::seconds(0))).count());
    case Kind::kInterrupted:
      return say::kInterrupted();
    case Kind::kOverMemoryLimit:
      break;
  }
  return say::kAtMemoryLimit();
}

OutOfMemoryEvent limit_reached(const Trace& trace, const std::string& pool, std::size_t interval) {
  return {.pool = pool,
          .process = trace.role.name,
          .moment = moment_of(trace, interval),
          .fatal = true,
          .live = live_after(trace, interval)};
}

std::optional<Bytes> limit_on(const std::string& pool, const Limits& limits) {
  if (pool == kRssPool) return limits.memory;
  return is_device_pool(pool) ? limits.device : std::nullopt;
}

/// The kernel's mark and the allocator's reports show even the briefest peak afterwards.
std::optional<OutOfMemoryEvent> first_peak_over_a_limit(const Measurement& measurement,
                                                        const Limits& limits) {
  for (const Trace& trace : measurement.processes) {
    for (const auto& [pool, readings] : trace.pools) {
      const std::optional<Bytes> limit = limit_on(pool, limits);
      if (!limit) continue;
      const auto over = std::ranges::find_if(readings, [&](auto& r) { return r.peak > *limit; });
      if (over != readings.end()) return limit_reached(trace, pool, over - readings.begin());
    }
  }
  return std::nullopt;
}

OutOfMemoryEvent end_of_largest_process(const Measurement& measurement) {
  const Trace& largest = *std::ranges::max_element(measurement.processes, {}, [](const Trace& t) {
    return t.pools.contains(kRssPool) ? t.pools.at(kRssPool).back().end : 0;
  });
  return limit_reached(largest, kRssPool, largest.intervals.size() - 1);
}

Remark describe(const OutOfMemoryEvent& event) {
  auto [key, text] = say::kOutOfMemory(is_device_pool(event.pool) ? device_of(event.pool) : "host",
                                       is_simulated(event.pool) ? " (simulated)" : "",
                                       event.moment.epoch, event.moment.phase, event.moment.step);
  if (event.requested)
    text += fmt::format(": {} was asked for", format_size(static_cast<Bytes>(*event.requested)));
  if (const auto live = event.live.find(event.pool); event.requested && live != event.live.end()) {
    text +=
        fmt::format(", with {} live in {}", format_size(live->second.bytes),
                    count_of(live->second.blocks, is_tensor_pool(event.pool) ? "tensor" : "block"));
  }
  if (event.tree_resident)
    text += fmt::format(": {} was resident", format_size(*event.tree_resident));
  if (event.limit) text += fmt::format("; the limit is {}", format_size(*event.limit));
  return {key, text};
}

}  // namespace

void set_outcome(Measurement& measurement, const Ending& ending, const Limits& limits,
                 std::vector<ProcessRecord>& records) {
  measurement.reason = reason_for(ending, limits);
  const bool ended_by_itself = ending.kind == Kind::kExited || ending.kind == Kind::kSignalled;
  // Data-loading workers are killed by their parent as a matter of course.
  const auto matters = [&](const ProcessRecord& record) {
    return record.role.duty == Duty::kTrainer &&
           (record.has_marks() || (&record == records.data() && record.is_training()));
  };
  // A wrapper script can hide its program's crash behind an exit status of 0.
  const auto ended_badly = [&](const ProcessRecord& record) {
    return matters(record) && !record.ended_well();
  };
  const auto did_its_steps = [&](const ProcessRecord& record) {
    return !matters(record) || record.header().reached_step_limit;
  };
  // However it takes being stopped, all that was asked for has been measured.
  if (ended_by_itself && std::ranges::any_of(records, matters) &&
      std::ranges::all_of(records, did_its_steps)) {
    measurement.reason = {};
  }
  if (measurement.reason.empty() && std::ranges::any_of(records, ended_badly)) {
    measurement.reason = say::kHiddenFailure();
  }
  if (ended_by_itself && ending.left_running > 0) {
    measurement.notes.push_back(say::kLeftRunning(ending.left_running));
  }
  if (measurement.reason.empty()) return;

  measurement.outcome = ending.kind == Kind::kTimedOut ? Outcome::kTimedOut : Outcome::kFailed;
  if (ending.kind == Kind::kOverMemoryLimit) measurement.outcome = Outcome::kOutOfMemory;
  for (ProcessRecord& record : records) {
    if (ended_by_itself && record.ended_at_refusal()) {
      record.cut_at_refusal();
      measurement.outcome = Outcome::kOutOfMemory;
    }
    const auto resident = ending.resident.find(record.header().pid);
    if (resident != ending.resident.end()) record.set_last_resident(resident->second);
  }
}

void account_for_limits(Measurement& measurement, const Ending& ending, const Limits& limits) {
  std::vector<OutOfMemoryEvent>& events = measurement.out_of_memory;
  if (ending.kind == Kind::kOverMemoryLimit) {
    events.push_back(end_of_largest_process(measurement));
    events.back().tree_resident = ending.tree_resident;
  } else if (measurement.outcome != Outcome::kOutOfMemory) {
    if (auto event = first_peak_over_a_limit(measurement, limits)) events.push_back(*event);
  }
  for (OutOfMemoryEvent& event : events) {
    event.limit = limit_on(event.pool, limits);
    if (!event.fatal) continue;
    measurement.outcome = Outcome::kOutOfMemory;
    measurement.reason = describe(event);
  }
}

}  // namespace peakgate
