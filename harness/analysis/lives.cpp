#include <algorithm>

#include "analysis/excuse/excuse.h"
#include "analysis/process_report.h"
#include "analysis/roles.h"
#include "analysis/sites/site_growth.h"

namespace peakgate {
namespace {

void raise_levels(ByPool<Levels>& highest, const ByPool<Levels>& pools, bool with_ends) {
  for (const auto& [pool, levels] : pools) {
    highest[pool].peak.raise_to(levels.peak);
    if (with_ends) highest[pool].end.raise_to(levels.end);
  }
}

/// How far a life gets before it is ended is chance, so all of it is one phase. Only a worker has
/// an end that says what it keeps.
Profile as_one_phase(const Profile& life, const char* name, std::int64_t steps) {
  Profile one{
      .epochs = Epochs(1), .whole = Epochs(1), .leeway = life.leeway, .mapped = life.mapped};
  for (const EpochSummary& epoch : life.epochs)
    raise_levels(one.epochs[0].pools, epoch.pools, true);
  for (const EpochSummary& epoch : life.whole) {
    for (const PhaseSummary& phase : epoch.phases) {
      ByPool<Levels>& pools = phase.name == kImportsPhase ? one.whole[0].phase(kImportsPhase).pools
                                                          : one.whole[0].pools;
      raise_levels(pools, phase.pools, phase.name == kLoadPhase);
    }
  }
  for (EpochSummary* epoch : {one.epochs.data(), one.whole.data()}) {
    epoch->phase(name) = {.name = name, .steps = steps, .pools = epoch->pools};
    epoch->steps = steps;
  }
  return one;
}

void append_curve(Curve& curve, const Curve& later, int first_epoch) {
  const std::size_t before = curve.marks.size();
  const std::int64_t first_step = before == 0 ? 0 : curve.marks.back().step;
  for (const Curve::Mark& mark : later.marks) {
    curve.marks.push_back({first_step + mark.step, first_epoch + mark.epoch, mark.phase});
  }
  for (const auto& [pool, readings] : later.pools) {
    curve.pools[pool].resize(before);
    std::ranges::copy(readings, std::back_inserter(curve.pools[pool]));
  }
  for (auto& [pool, readings] : curve.pools) readings.resize(curve.marks.size());
}

}  // namespace

ProcessReport analyse_lives(std::span<const Trace> lives) {
  const Role& role = lives.front().role;
  const std::int64_t most_steps = std::ranges::max_element(lives, {}, &Trace::steps)->steps();

  const char* phase = role.duty == Duty::kWorker ? kLoadPhase : kWholeRunPhase;
  // A helper that has no tensors has no starting level or steps that could be trusted.
  const bool has_fine_figures = role.duty == Duty::kWorker || role.name.ends_with(kHelperRole);

  ProcessReport all{.profile = {.role = role.name},
                    .sources = lives.front().sources,
                    .is_python = lives.front().is_python};
  std::vector<Shapes> shapes;
  for (const Trace& life : lives) {
    const ProcessReport one = analyse(life);
    const int first_epoch = static_cast<int>(all.epochs.size());
    for (const auto& [pool, part] : one.parts) {
      if (part.peak >= all.parts[pool].peak) all.parts[pool] = part;
    }
    all.start.insert(one.start.begin(), one.start.end());
    std::ranges::copy(one.epochs, std::back_inserter(all.epochs));
    append_curve(all.curve, one.curve, first_epoch);
    all.profile.raise_to(as_one_phase(one.profile, phase, most_steps));
    for (SiteLevels levels : one.site_levels) {
      const bool is_whole = levels.pool == kWholeHeap;
      if (!is_whole &&
          (levels.phase == kSetupPhase || (!has_fine_figures && levels.pool == kHeapPool)))
        continue;
      if (is_whole && levels.phase != kImportsPhase) levels.phase = phase;
      levels.epoch = 0;
      all.site_levels.push_back(std::move(levels));
    }
    Shapes& own = shapes.emplace_back(one.shapes);
    for (std::vector<Finding>* list : {&own.growth, &own.findings, &own.excused}) {
      for (Finding& finding : *list) finding.epoch += first_epoch;
    }
  }
  all.shapes = typical_shapes(shapes, lives);
  all.curve = thinned(all.curve);
  if (!has_fine_figures) all.profile.epochs.clear();
  all.profile.growth = accepted_growth(all.shapes);
  all.profile.sites = site_figures(all);
  return all;
}

}  // namespace peakgate
