// In which stage of training, and in which module, a tensor is being made.
//
// No hook goes on a module, since that would change what is compiled. The module is the `self` of
// the innermost frame of Module.__call__. A forward pass begins with such a frame, or when autograd
// numbers a new node, and lasts until backward or the step ends. What a node allocates in backward
// belongs to the module and the stack of the first tensor that was made after the node was.
#pragma once

#include <cstdint>

#include "probe/sites/stacks.h"
#include "record/entries.h"

namespace peakgate::probe::stages {

struct Birth {
  record::Stage stage = record::Stage::kOther;
  bool has_graph = false;
  stacks::Id stack = 0;
  stacks::Id forward_stack = 0;
  std::uint64_t module = 0;
  std::uint64_t outer_module = 0;
};

/// How often each has happened in the process. They wrap round.
struct Counts {
  std::uint32_t forwards = 0;
  std::uint32_t backwards = 0;
  std::uint32_t backward_ends = 0;
  std::uint32_t steps = 0;
};

/// For a tensor that the calling thread is allocating. Call it outside the probe.
Birth of_new_tensor(stacks::Id stack);

Counts counts();

/// Whether backward has ended since the last step did.
bool follows_backward();

// Around autograd's engine, and around each of its nodes. An exception passes the second by.
void begin_backward();
void end_backward();
void begin_node(const void* node);
void end_node();

/// Until an optimizer has first stepped, what looks like the end of a step may be the middle of
/// one.
void doubt_steps(bool are_doubted);
bool are_steps_doubted();
void end_step();

}  // namespace peakgate::probe::stages
