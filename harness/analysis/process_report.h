#pragma once

#include <string>
#include <vector>

#include "analysis/census.h"
#include "analysis/profile.h"
#include "analysis/shapes.h"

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

  [[nodiscard]] const std::string& role() const { return profile.role; }
};

/// At most 2,000 points.
Curve thinned(const Curve& curve);

/// The growth that a baseline made from these shapes accepts.
std::vector<Growth> accepted_growth(const Shapes& shapes);

ProcessReport analyse(const Trace& measured);

}  // namespace peakgate
