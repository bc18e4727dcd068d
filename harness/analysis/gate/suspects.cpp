#include "analysis/gate/suspects.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace peakgate {

Suspects::Suspects(const ProcessReport& process, const std::vector<Finding>& new_growth) {
  const auto kind_of = [](const Finding& one) {
    return std::tuple(one.pool, one.phase, one.shape);
  };
  std::set<std::tuple<std::string, std::string, Shape>> new_kinds;
  for (const Finding& growth : new_growth) new_kinds.insert(kind_of(growth));
  std::vector<Finding> findings = process.shapes.findings;
  std::ranges::stable_sort(findings, {}, [&](const Finding& finding) {
    return std::tuple(!new_kinds.contains(kind_of(finding)), is_growth(finding.shape),
                      finding.shape == Shape::kPlateau, -finding.bytes);
  });
  for (const Finding& finding : findings) add(finding);
  for (const Finding& finding : new_growth) add(finding);
}

void Suspects::add(const Finding& finding) {
  const Suspect suspect{count_++, finding.shape, finding.bytes};
  by_pool_and_phase_[{finding.pool, finding.phase}].push_back(suspect);
  if (finding.shape == Shape::kSpike || finding.is_contained) return;
  std::vector<Suspect>& others = outlasting_[finding.pool];
  if (others.empty() || suspect.bytes > others.back().bytes) others.push_back(suspect);
}

Shape Suspects::behind(const Comparison& regression) const {
  if (is_outer_phase(regression.phase)) return Shape::kNone;
  const Bytes least = regression.rise() / 4;
  Suspect best{.rank = count_};
  if (const auto all = outlasting_.find(regression.pool); all != outlasting_.end()) {
    const auto first = std::ranges::lower_bound(all->second, least, {}, &Suspect::bytes);
    if (first != all->second.end()) best = *first;
  }
  const auto own = by_pool_and_phase_.find({regression.pool, regression.phase});
  if (own == by_pool_and_phase_.end()) return best.shape;
  for (const Suspect& suspect : own->second) {
    // A spike that is far higher than this peak was in another epoch.
    const bool reaches =
        suspect.shape != Shape::kSpike ||
        (regression.measure == Measure::kPeak && suspect.bytes <= 2 * regression.measured);
    if (reaches && suspect.bytes >= least && suspect.rank < best.rank) best = suspect;
  }
  return best.shape;
}

}  // namespace peakgate
