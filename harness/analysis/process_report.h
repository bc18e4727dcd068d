// One process through the first two stages.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/figures/profile.h"
#include "analysis/sites/sites.h"

namespace peakgate {

/// A trace thinned for drawing. Merged points keep their highest peak.
struct Curve {
  struct Mark {
    std::int64_t step = 0;  // Steps finished in the whole process.
    int epoch = 0;
    std::string phase;
  };
  std::vector<Mark> marks;
  ByPool<std::vector<Reading>> pools;
};

/// Of a pool whose levels are not gated.
struct Part {
  Bytes peak = 0;
  std::string largest;  // As in Trace.
};

/// All that is known of one process without a baseline.
struct ProcessReport {
  ByPool<Bytes> start;
  Epochs epochs;
  Profile profile;
  Shapes shapes;
  Curve curve;
  std::vector<SiteLevels> site_levels;
  Sources sources;
  bool is_rank = false;
  bool is_python = false;
  Garbage garbage;
  ByPool<PeakStep> peak_steps;  // For the snapshot; a stored result has none.
  ByPool<Part> parts;
  ByPool<Bytes> in_graphs;  // As in Trace.

  [[nodiscard]] const std::string& role() const { return profile.role; }
};

/// At most 2,000 points.
Curve thinned(const Curve& curve);

/// The growth that a baseline made from these shapes accepts.
std::vector<Growth> accepted_growth(const Shapes& shapes);

/// Detects the shapes, finds their sites, and excuses those that a healthy program can show.
Shapes find_shapes(const Trace& trace);

ProcessReport analyse(const Trace& measured);

/// One report for all the processes of a role. Each life is judged from its own start, and its
/// epochs follow those of the life before. How far a worker gets is a matter of timing, so the
/// profile is a single epoch with no steps, which has the highest figures of any.
ProcessReport analyse_lives(std::span<const Trace> lives);

}  // namespace peakgate
