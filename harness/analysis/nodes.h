// Makes one run of the parts of a distributed job that were measured on its nodes.
#pragma once

#include <string>
#include <vector>

#include "analysis/result.h"

namespace peakgate {

struct Node {
  std::string source;  // Names it in messages.
  RunResult run;
};

/// The run is not yet judged. It is measured only if every node was, and none is `absent`.
/// Throws InputError if the nodes are not parts of one job. Needs one node.
RunResult join_nodes(std::vector<Node> nodes, const std::vector<std::string>& absent);

}  // namespace peakgate
