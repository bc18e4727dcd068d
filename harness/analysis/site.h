// Where memory was allocated, and who holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/remark.h"

namespace peakgate {

struct Frame {
  std::string file;  // Relative to the working folder if it lies there. Empty for stripped code.
  int line = 0;
  std::string function;
  std::string module;  // The program or library of a native frame.
};

/// One call stack that allocated.
struct Origin {
  Frame place;         // The innermost frame of the user's own code.
  std::string source;  // That line's text, if the file could be read.
  /// Innermost first. Few are ever wanted, and a large library's symbols are slow to read.
  std::function<std::vector<Frame>()> stack = [] { return std::vector<Frame>(); };
};

/// The longest that a site's blocks lived, by the names of phases.
struct Life {
  std::string born;
  std::string released;  // "exit" if only the program's end freed them.
  int epochs = 0;        // Begun in between.
};

/// All the stacks with one place.
struct Site {
  std::shared_ptr<const Origin> origin;  // Of the one that has the most.
  std::int64_t bytes = 0;
  bool is_estimate = false;
  std::optional<std::int64_t> baseline;  // In a regression, if the baseline has sites.
  std::optional<Life> life;
  std::vector<std::uint64_t> digests;
  // At a peak, the part that is gone when a step ends, and its stacks.
  std::int64_t passing_bytes = 0;
  std::vector<std::uint64_t> passing_digests;
};

inline std::int64_t total_of(const std::vector<Site>& sites) {
  std::int64_t bytes = 0;
  for (const Site& site : sites) bytes += site.bytes;
  return bytes;
}

struct Holder {
  std::int64_t bytes = 0;
  std::string mechanism;  // As in peakgate/attach/holders/result.py.
  std::int64_t count = 0;
  bool is_scalar = false;
  std::string text;
};

/// When a process holds some memory: once it has taken so many samples, and its pool has a level.
struct Instant {
  std::size_t samples = 0;
  std::int64_t level = 0;
  std::int64_t steps = 0;  // By the next sample.
};

/// What is known of the cause of a finding or regression.
struct Attribution {
  std::vector<Site> sites;  // By growth.
  std::optional<Instant> when;
  std::string holder;
  Remark advice;
};

}  // namespace peakgate
