#include "analysis/figures/tree.h"

#include <algorithm>
#include <ranges>

#include "analysis/figures/summary.h"
#include "analysis/roles.h"

namespace peakgate {
namespace {

struct Total {
  Bytes own = 0;
  Bytes of_workers = 0;  // A part of `own`.
  Bytes imports = 0;

  void add(const Total& other, Bytes sign = 1) {
    own += sign * other.own;
    of_workers += sign * other.of_workers;
    imports += sign * other.imports;
  }
};

/// By the time from which they hold.
using Changes = std::map<std::int64_t, Total>;

void add_changes(Changes& changes, const Trace& trace, const std::string& pool) {
  if (!trace.pools.contains(pool) || role_kind(trace.role.name) == kCompilerRole) return;
  std::int64_t from = trace.start_us;
  for (std::size_t i = 0; i < trace.intervals.size(); ++i) {
    const Reading& reading = trace.pools.at(pool)[i];
    const Bytes own = std::max<Bytes>(0, reading.peak - reading.imported_at_peak);
    const Total level{.own = own,
                      .of_workers = trace.role.duty == Duty::kWorker ? own : 0,
                      .imports = own_imports(trace, pool, reading)};
    changes[from].add(level);
    from = std::max(from + 1, trace.intervals[i].end_us);
    changes[from].add(level, -1);
  }
}

/// When the training of the first process begins and ends.
std::pair<std::int64_t, std::int64_t> training_time(const Trace& main) {
  std::pair<std::int64_t, std::int64_t> time{main.start_us, main.start_us};
  const std::vector<std::string> phases = whole_phases(main);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (phases[i] == kSetupPhase) time.first = main.intervals[i].end_us;
    if (phases[i] != kTeardownPhase) time.second = main.intervals[i].end_us;
  }
  return time;
}

}  // namespace

Profile tree_of(const Measurement& measurement) {
  const Trace& main = measurement.processes.front();
  const auto [begins, ends] = training_time(main);
  EpochSummary all;
  for (const char* phase : {kImportsPhase, kSetupPhase, kTrainPhase, kTeardownPhase})
    all.phase(phase);
  for (const Pool& row : pool_table()) {
    if (!row.is_in_total) continue;
    const std::string& pool = row.name;
    Changes changes;
    for (const auto* traces : {&measurement.processes, &measurement.bystanders}) {
      for (const Trace& trace : *traces) add_changes(changes, trace, pool);
    }
    if (changes.empty()) continue;
    const auto raise = [&](const char* phase, Bytes bytes, Bytes apart) {
      all.phase(phase).pools[pool].peak.raise_to({.bytes = bytes, .real = bytes + apart});
    };
    Total level;
    for (const auto& [time, change] : changes) {
      level.add(change);
      if (has_imports_figure(pool)) raise(kImportsPhase, level.imports, 0);
      // How far the workers get before the first step, and when they end after the last, is chance.
      if (time < begins) raise(kSetupPhase, level.own - level.of_workers, level.imports);
      if (time >= begins && time < ends) raise(kTrainPhase, level.own, level.imports);
      if (time >= begins) raise(kTeardownPhase, level.own, level.imports);
    }
    all.pools[pool] = all.phase(kTrainPhase).pools[pool];
  }
  const std::string node = main.role.name == kMainRole ? "" : main.role.name + "/";
  return {.role = node + kTreeRole, .whole = {all}};
}

Profile without_extra_workers(Profile tree, const std::vector<Profile>& members,
                              const std::vector<Profile>& baseline) {
  const ByRole known(baseline);
  ByPool<Bytes> own;
  ByPool<Bytes> imports;
  for (const Profile& worker : members) {
    if (!is_worker_role(worker.role) || known[worker.role] != nullptr || worker.whole.empty())
      continue;
    for (const auto& [pool, levels] : worker.whole[0].pools) {
      own[pool] += levels.peak.bytes - (pool == kHeapPool ? levels.end.bytes : 0);
    }
    if (const PhaseSummary* phase = worker.whole[0].find_phase(kImportsPhase)) {
      for (const auto& [pool, levels] : phase->pools) imports[pool] += levels.peak.bytes;
    }
  }
  const auto set_apart = [](ByPool<Levels>& pools, ByPool<Bytes>& bytes) {
    for (auto& [pool, levels] : pools)
      levels.peak.bytes = std::max<Bytes>(0, levels.peak.bytes - bytes[pool]);
  };
  for (EpochSummary& epoch : tree.whole) {
    set_apart(epoch.pools, own);
    for (PhaseSummary& phase : epoch.phases) {
      if (phase.name != kSetupPhase)
        set_apart(phase.pools, phase.name == kImportsPhase ? imports : own);
    }
  }
  return tree;
}

Profile with_leeway_of(const std::vector<Profile>& members, Profile tree) {
  for (const Profile& member : members) {
    for (const auto& [pool, leeway] : member.leeway) {
      for (const auto& [name, part] : kLeewayParts) {
        tree.leeway[pool].*part =
            std::min<Bytes>(tree.leeway[pool].*part + leeway.*part, 1LL << 53);
      }
    }
  }
  if (!members.empty()) tree.order = members.front().order;
  return tree;
}

}  // namespace peakgate
