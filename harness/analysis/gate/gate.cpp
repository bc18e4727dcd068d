#include "analysis/gate/gate.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>
#include <tuple>

#include "analysis/figures/profile.h"
#include "analysis/figures/tree.h"
#include "analysis/gate/coverage.h"
#include "analysis/gate/rules.h"
#include "analysis/gate/suspects.h"
#include "analysis/roles.h"
#include "analysis/sites/site_growth.h"

namespace peakgate {
namespace {

void append(auto& all, auto&& more) { std::ranges::move(more, std::back_inserter(all)); }

void name_what_grew(Comparison& regression, const Profile& run, const Profile& expected) {
  if (!run.peaks.contains(regression.pool) || !expected.peaks.contains(regression.pool)) return;
  const Composition& now = run.peaks.at(regression.pool);
  const Composition& before = expected.peaks.at(regression.pool);
  // A rise in a phase that is below the peak is not in the peak's tensors.
  const Bytes rise = now.kinds.total() - before.kinds.total();
  const bool is_of_peak = now.moment.phase == regression.phase || rise * 2 >= regression.rise();
  if (rise <= 0 || !is_of_peak) return;
  const KindChange most = kinds_beside(now, &before).front();
  // A small pile can move the peak to another moment of the step, which has other kinds.
  if (is_growth(regression.shape) && most.change > 2 * rise) return;
  regression.kind = name_of(most.kind);
  regression.module = most.module;
}

void judge_process(const ProcessReport& process, const Profile& expected, const Terms& terms,
                   Judgement& judgement) {
  GrowthVerdicts growth = compare_growth(process, expected, terms);
  LevelVerdicts levels = compare_levels(process.profile, expected, terms, process.is_rank);
  const Suspects suspects(process, growth.new_growth);
  for (Comparison& regression : levels.regressions) regression.shape = suspects.behind(regression);
  append(growth.regressions, levels.regressions);
  attribute(growth.regressions, process, expected);
  for (Comparison& regression : growth.regressions)
    name_what_grew(regression, process.profile, expected);
  judgement.expected_peaks[process.role()] = expected.peaks;
  // Each tensor or segment that is kept takes some heap too.
  if (std::ranges::any_of(growth.regressions, is_growth, &Comparison::shape))
    growth.warnings.clear();
  attribute(growth.warnings, process, expected);
  // A slope is only drift if no line has gained more than it did for the baseline.
  std::erase_if(growth.warnings, [](const Comparison& one) { return one.cause.sites.empty(); });
  append(judgement.regressions, growth.regressions);
  append(judgement.warnings, growth.warnings);
  append(judgement.garbage, growth.garbage);
  append(judgement.excused, growth.excused);
  append(judgement.epoch_peaks, levels.epoch_peaks);
  levels.improvements.merge(growth.improvements);
  append(judgement.improvements, levels.improvements | std::views::values);
}

/// What a process that trains takes on when its loader has workers no longer.
ByPool<Bytes> work_of_one_worker(const Baseline& baseline) {
  ByPool<Bytes> work;
  for (const Profile& worker : baseline.processes) {
    if (!is_worker_role(worker.role) || worker.whole.empty()) continue;
    for (const auto& [pool, levels] : worker.whole[0].pools) {
      if (is_cause_pool(pool)) work[pool] = std::max(work[pool], levels.peak.bytes);
    }
  }
  for (const Pool& pool : pool_table()) {
    if (!is_resident_pool(pool.name)) continue;
    for (const std::string& cause : pool.symptom_of) {
      if (is_cause_pool(cause)) work[pool.name] += work[cause];
    }
  }
  return work;
}

/// For a process that takes no memory.
Profile nothing_like(const Profile& run) {
  Profile nothing{.whole = run.whole, .leeway = run.leeway, .mapped = run.mapped};
  for_each_place(nothing.whole, [](ByPool<Levels>& pools) {
    pools.erase(kRssPool);  // Even a fork maps its libraries' pages anew.
    for (Levels& levels : pools | std::views::values) levels = {};
  });
  // A launcher may be too small for a role but for its imports. The total has those in any case.
  if (!nothing.whole.empty()) nothing.whole[0].phase(kImportsPhase).pools.clear();
  return nothing;
}

/// With the run's numbers for its GPUs. A device or a pool that it did not use held nothing.
Profile with_pools_of(const Profile& run, const Profile& stored, const Baseline& baseline) {
  Profile expected = with_cuda_numbered_as(stored, run.pools());
  const std::set<std::string> used = expected.pools();
  for (const std::string& pool : run.pools()) {
    const bool was_unused = pool_of(pool).may_be_absent
                                ? baseline.knows(pool)
                                : is_device_pool(pool) && is_tensor_pool(pool);
    if (!was_unused || used.contains(pool)) continue;
    for (Epochs* epochs : {&expected.epochs, &expected.whole}) {
      for_each_place(*epochs, [&](ByPool<Levels>& pools) { pools[pool] = {}; });
    }
  }
  return expected;
}

/// What a process is held to if the baseline has none of its role: the others of its kind, of which
/// a helper can only take the place of one that has gone.
class Peers {
 public:
  Peers(const Baseline& baseline, const ByRole<const ProcessReport>& measured)
      : has_whole_run_(baseline.has_whole_run()) {
    for (const Profile& profile : baseline.processes) {
      const std::string kind = role_kind(profile.role);
      if (kind == kHelperRole && measured[profile.role] != nullptr) continue;
      const auto [merged, is_first] = by_kind_.try_emplace(kind, profile);
      if (!is_first) merged->second.raise_to(profile);
    }
  }

  [[nodiscard]] std::optional<Profile> of(const Profile& run) const {
    const std::string kind = role_kind(run.role);
    if (by_kind_.contains(kind)) return by_kind_.at(kind);
    if (kind == kCompilerRole || (!has_whole_run_ && run.epochs.empty())) return std::nullopt;
    return nothing_like(run);
  }

 private:
  bool has_whole_run_;
  std::map<std::string, Profile> by_kind_;
};

/// The lines of the process whose own peak rose most, though not enough to fail.
Attribution cause_in_tree(const Comparison& total, const std::vector<ProcessReport>& processes,
                          const Baseline& baseline) {
  const auto highest = [&](const Profile& profile) {
    Comparison top{.pool = is_cause_pool(total.pool) ? total.pool : kHeapPool, .is_whole = true};
    for (std::size_t i = 0; i < profile.whole.size(); ++i) {
      for (const PhaseSummary& phase : profile.whole[i].phases) {
        const bool is_relevant = (phase.name == kImportsPhase) == (total.phase == kImportsPhase);
        if (!is_relevant || !phase.pools.contains(top.pool) ||
            phase.pools.at(top.pool).peak.bytes <= top.measured)
          continue;
        top.epoch = static_cast<int>(i);
        top.phase = phase.name;
        top.measured = phase.pools.at(top.pool).peak.bytes;
      }
    }
    return top;
  };
  const ByRole profiles(baseline.processes);
  const auto expected = [&](const ProcessReport& process) {
    return profiles[process.role()] != nullptr ? *profiles[process.role()] : Profile{};
  };
  const ProcessReport& process =
      *std::ranges::max_element(processes, {}, [&](const ProcessReport& one) {
        return highest(one.profile).measured - highest(expected(one)).measured;
      });
  Comparison own = highest(process.profile);
  // Where none is much larger, there are more of them.
  if (own.measured - highest(expected(process)).measured < total.rise() / 64) return {};
  attribute(std::span(&own, 1), process, expected(process));
  own.cause.when.reset();
  return own.cause;
}

/// A total is told only where no process has failed by itself.
void judge_tree(const Profile& tree, const Evidence& run, const Baseline& baseline, Terms terms,
                Judgement& judgement) {
  const Profile* stored = ByRole(baseline.trees)[tree.role];
  if (stored == nullptr || run.processes.empty()) return;
  std::vector<Profile> members;
  std::ranges::transform(run.processes, std::back_inserter(members), &ProcessReport::profile);
  for (const Profile& profile : baseline.processes) terms.kept_by_others += kept_by_malloc(profile);
  terms.is_python = run.processes.front().is_python;
  terms.credit.clear();
  const ByRole profiles(baseline.processes);
  for (const Profile& member : members) {
    if (profiles[member.role] == nullptr) continue;
    const Allowances own(member, *profiles[member.role], terms);
    for (const std::string& pool : pool_of(kPrivatePool).symptom_of) {
      terms.credit[pool] += own.for_longer_run(pool);
      terms.credit[kPrivatePool] += own.for_longer_run(pool);
    }
  }
  const Profile measured =
      with_leeway_of(members, without_extra_workers(tree, members, baseline.processes));
  const bool has_live_failure =
      std::ranges::any_of(judgement.regressions, is_cause_pool, &Comparison::pool);
  for (Comparison& total :
       compare_levels(measured, with_leeway_of(baseline.processes, *stored), terms, false)
           .regressions) {
    const auto tells_it = [&](const Comparison& one) {
      return one.pool == total.pool && one.process != tree.role;
    };
    if (std::ranges::any_of(judgement.regressions, tells_it) ||
        (has_live_failure && !is_cause_pool(total.pool)))
      continue;
    total.cause = cause_in_tree(total, run.processes, baseline);
    judgement.regressions.push_back(std::move(total));
  }
}

/// Reserved memory follows the device's tensors, and is a cause itself where those have passed.
void sort_causes_first(std::vector<Comparison>& regressions) {
  const bool has_growth = std::ranges::any_of(regressions, is_growth, &Comparison::shape);
  const bool has_device_tensors = std::ranges::any_of(regressions, [](const Comparison& one) {
    return is_device_pool(one.pool) && is_tensor_pool(one.pool);
  });
  std::ranges::stable_sort(regressions, {}, [&](const Comparison& one) {
    const bool is_cause =
        is_cause_pool(one.pool) || (is_device_pool(one.pool) && !has_device_tensors);
    // What has piled up is often worked through at the end, as a profiler's events are.
    const bool may_be_symptom = has_growth && one.phase == kTeardownPhase;
    return std::tuple(!is_cause, may_be_symptom, -one.excess(), one.phase == kSetupPhase);
  });
}

}  // namespace

Judgement judge(const Evidence& run, Baseline baseline, const Tolerances& tolerances) {
  const ByRole measured(run.processes);
  for (Profile& expected : baseline.processes) {
    if (const ProcessReport* process = measured[expected.role]) {
      expected = with_pools_of(process->profile, expected, baseline);
    }
  }
  Judgement judgement{.reason = too_few_steps(run.processes, baseline)};
  judgement.has_hardly_trained = !judgement.reason.empty();
  Terms terms{.tolerances = &tolerances,
              .baseline = &baseline,
              .is_same_software = run.is_same_software,
              .is_partial = !run.is_complete || judgement.has_hardly_trained};
  const bool has_workers = std::ranges::any_of(run.processes, is_worker_role, &ProcessReport::role);
  terms.has_first_workers =
      has_workers && std::ranges::none_of(baseline.processes, is_worker_role, &Profile::role);
  const ByPool<Bytes> taken_over = has_workers ? ByPool<Bytes>() : work_of_one_worker(baseline);
  const ByRole profiles(baseline.processes);
  const Peers peers(baseline, measured);
  for (const ProcessReport& process : run.processes) {
    terms.is_python = process.is_python;
    terms.credit = is_needed_role(process.role()) ? taken_over : ByPool<Bytes>();
    if (const Profile* expected = profiles[process.role()]) {
      judge_process(process, *expected, terms, judgement);
    } else if (const std::optional<Profile> others = peers.of(process.profile)) {
      const std::size_t improvements = judgement.improvements.size();
      judge_process(process, with_pools_of(process.profile, *others, baseline), terms, judgement);
      judgement.improvements.resize(improvements);
    }
  }
  for (const Profile& tree : run.trees) judge_tree(tree, run, baseline, terms, judgement);
  sort_causes_first(judgement.regressions);

  if (judgement.reason.empty())
    judgement.reason = missing_from_run(run.processes, run.unmeasured, baseline);
  if (!terms.is_partial) judgement.notes = missing_from_baseline(run.processes, baseline);
  if (!judgement.reason.empty())
    judgement.improvements.clear();  // A run that did less is not a better one.
  if (!judgement.regressions.empty()) {
    judgement.verdict = Verdict::kRegression;
  } else if (judgement.reason.empty()) {
    judgement.verdict = Verdict::kPass;
  }
  return judgement;
}

std::vector<const Rule*> gate_rules() {
  std::vector<const Rule*> rules{&kLevelRule, &kNewGrowthRule};
  for (const GrowthExcuse* excuse : kGrowthExcuses) rules.push_back(&excuse->rule);
  rules.insert(rules.end(), {&kCoverageRule, &kSecondRunRule});
  return rules;
}

std::vector<Comparison> telling(const std::vector<Comparison>& regressions) {
  const auto kind_of = [](const Comparison& one) {
    return std::tuple(one.process, one.pool, one.measure == Measure::kGrowth,
                      one.phase == kImportsPhase);
  };
  std::map<std::tuple<std::string, std::string, bool, bool>, std::pair<std::size_t, Bytes>> kinds;
  for (const Comparison& one : regressions) {
    Bytes& largest = kinds.try_emplace(kind_of(one), kinds.size(), one.rise()).first->second.second;
    largest = std::max(largest, one.rise());
  }
  std::vector<Comparison> shown(kinds.size());
  for (const Comparison& one : regressions) {
    const auto [place, largest] = kinds.at(kind_of(one));
    const bool is_higher = shown[place].pool.empty() || one.measured > shown[place].measured;
    if (is_higher && (one.rise() == largest || one.rise() >= largest / 2)) shown[place] = one;
  }
  return shown;
}

}  // namespace peakgate
