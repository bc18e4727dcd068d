// A GPU that is not there: what stands in for it, and what a run on it could not know.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace peakgate {

/// One model of GPU, as a card's file describes it.
struct Card {
  std::string name;               // As the driver gives it.
  std::int64_t memory = 0;        // Bytes, as the driver's total.
  std::int64_t context = 0;       // What a process holds of that outside PyTorch's allocator.
  std::map<int, int> attributes;  // By the driver's numbers for them. Any other is 0.
};

struct VirtualGpu {
  Card card;
  int count = 1;
};

/// A place where a value that no kernel computed decided a size or a branch.
struct MadeUp {
  std::string file;
  int line = 0;
  std::string what;  // Such as "the size of nonzero".

  auto operator<=>(const MadeUp&) const = default;
};

struct VirtualRun {
  VirtualGpu gpu;
  std::vector<MadeUp> made_up;       // In the order of their first use.
  std::vector<std::string> missing;  // Memory that a card would have taken, and this run did not.
  std::string refused_call;          // It has no stand-in, so it ended the run.
  bool has_cpu_build = false;        // The program's PyTorch cannot use CUDA.
};

}  // namespace peakgate
