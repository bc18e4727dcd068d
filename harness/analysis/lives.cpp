#include "analysis/lives.h"

#include <algorithm>
#include <tuple>

#include "analysis/site_growth.h"

namespace peakgate {
namespace {

/// Batches wait in the worker until another of its threads has sent them.
ByPool<Bytes> in_flight(const Trace& life) {
  ByPool<Bytes> bytes;
  for (const auto& [pool, readings] : life.pools) {
    std::vector<Bytes> batches{0};
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (life.intervals[i].at_step_end) batches.push_back(readings[i].newborn);
    }
    std::ranges::sort(batches);
    if (is_cause_pool(pool)) bytes[pool] = batches[batches.size() / 2] * life.role.prefetch;
  }
  return bytes;
}

void raise_levels(ByPool<Levels>& highest, const ByPool<Levels>& pools) {
  for (const auto& [pool, levels] : pools) {
    highest[pool].peak = std::max(highest[pool].peak, levels.peak);
    highest[pool].end = std::max(highest[pool].end, levels.end);
  }
}

/// The middle one of each kind of finding that at least half of the `count` lives have.
std::vector<Finding> typical(std::vector<Finding> findings, std::size_t count) {
  std::map<std::tuple<std::string, Shape, std::string>, std::vector<Finding>> by_kind;
  for (Finding& finding : findings) {
    // What a worker never frees is freed when it ends, and the next one starts again.
    if (finding.shape == Shape::kLeak && count > 1) finding.shape = Shape::kAccumulation;
    by_kind[{finding.pool, finding.shape, finding.phase}].push_back(finding);
  }
  std::vector<Finding> kept;
  for (auto& [kind, like] : by_kind) {
    if (like.size() * 2 < count) continue;
    const int first_epoch = like.front().epoch;
    std::ranges::sort(like, {}, &Finding::bytes);
    kept.push_back(like[like.size() / 2]);
    kept.back().epoch = first_epoch;
  }
  sort_findings(kept);
  return kept;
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

  ProcessReport all{.profile = {.role = role.name}, .sources = lives.front().sources};
  ByPool<Levels> highest;
  std::size_t full_lives = 0;
  for (const Trace& life : lives) {
    const ProcessReport one = analyse(life);
    const int first_epoch = static_cast<int>(all.epochs.size());
    all.start.insert(one.start.begin(), one.start.end());
    std::ranges::copy(one.epochs, std::back_inserter(all.epochs));
    append_curve(all.curve, one.curve, first_epoch);
    for (const EpochSummary& epoch : one.profile.epochs) raise_levels(highest, epoch.pools);
    for (SiteLevels levels : one.site_levels) {
      if (levels.phase == kSetupPhase) continue;
      levels.epoch = 0;
      all.site_levels.push_back(std::move(levels));
    }
    for (const auto& [pool, bytes] : in_flight(life)) {
      all.profile.spread[pool] = std::max(all.profile.spread[pool], bytes);
    }
    if (life.steps() * 2 < most_steps) continue;
    ++full_lives;
    for (const auto list : {&Shapes::growth, &Shapes::findings}) {
      for (Finding finding : one.shapes.*list) {
        finding.epoch += first_epoch;
        // Its other threads make so small a slope a matter of chance.
        if (!finding.is_drift) (all.shapes.*list).push_back(finding);
      }
    }
  }
  all.shapes.growth = typical(all.shapes.growth, full_lives);
  all.shapes.findings = typical(all.shapes.findings, full_lives);
  all.curve = thinned(all.curve);
  const char* phase = role.duty == Duty::kWorker ? kLoadPhase : kWholeRunPhase;
  all.profile.epochs = {{.pools = highest, .phases = {{.name = phase, .pools = highest}}}};
  all.profile.growth = accepted_growth(all.shapes);
  all.profile.sites = site_figures(all);
  return all;
}

}  // namespace peakgate
