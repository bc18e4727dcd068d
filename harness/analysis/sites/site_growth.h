// Sites as a baseline keeps them, and a regression's sites ranked against those.
#pragma once

#include <span>
#include <vector>

#include "analysis/gate/comparison.h"
#include "analysis/process_report.h"

namespace peakgate {

/// Each phase's sites in its highest epoch, and those of accepted growth, less the negligible.
std::vector<SiteFigure> site_figures(const ProcessReport& process);

/// A site that has only what a figure keeps.
Site site_of(const SiteFigure& figure);

/// Gives each site what it had among `figures`, those of one pool, phase and measure, and puts
/// first the one that gained most. A line that was edited takes over from one of its function's
/// that is gone. Returns the figures that no site took.
std::vector<SiteFigure> rank_by_growth(std::vector<Site>& sites, std::vector<SiteFigure> figures);

/// Gives each of one process's regressions its sites.
void attribute(std::span<Comparison> regressions, const ProcessReport& process,
               const Profile& baseline);

}  // namespace peakgate
