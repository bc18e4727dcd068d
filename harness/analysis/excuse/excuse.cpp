#include "analysis/excuse/excuse.h"

#include <algorithm>

namespace peakgate {
namespace {

Finding as_plateau(Finding finding) {
  finding.shape = Shape::kPlateau;
  finding.is_open = true;
  finding.bytes_per_step = finding.blocks_per_step = 0;
  finding.excused_by.clear();
  return finding;
}

}  // namespace

Shapes excuse(Shapes detected, const Trace& trace) {
  const Phases phases(trace);
  Context context{.phases = phases};
  for (const Growth& slope : detected.drift) context.drift[slope.phase].push_back(slope);
  for (const Finding& one : detected.findings)
    context.findings[one.pool][one.phase].push_back(&one);
  const auto stands = [&](const Finding& one) {
    return std::ranges::count(context.findings[one.pool][one.phase], &one) > 0;
  };

  Shapes shapes{.drift = std::move(detected.drift),
                .drift_in_doubt = detected.drift_in_doubt,
                .excused = std::move(detected.excused)};
  for (const Excuse* rule : kExcuses) {
    for (Finding& finding : detected.findings) {
      if (!stands(finding) || !rule->applies(finding, context)) continue;
      std::vector<std::string>& names = finding.excused_by;
      if (rule->effect == Excuse::Effect::kBounded && names.empty())
        shapes.findings.push_back(as_plateau(finding));
      const bool dismisses = rule->effect != Excuse::Effect::kNoWarning;
      names.emplace(dismisses ? names.begin() : names.end(), rule->rule.name);
      if (dismisses) std::erase(context.findings[finding.pool][finding.phase], &finding);
    }
  }
  for (const Finding& finding : detected.findings) {
    if (is_growth(finding.shape) && has_gated_growth(finding.pool) && stands(finding))
      shapes.growth.push_back(finding);
    (finding.excused_by.empty() ? shapes.findings : shapes.excused).push_back(finding);
  }
  sort_findings(shapes.findings);
  return shapes;
}

}  // namespace peakgate
