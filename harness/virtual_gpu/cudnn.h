// The program's own cuDNN, which the stand-in asks whatever needs no device.
#pragma once

#include "virtual_gpu/calls.h"

namespace peakgate::virtual_gpu::cudnn {

inline constexpr int kBadParameter = 2000;

/// Ends the run if the program has no such function.
void* real_function(const char* name);

/// The arguments must have the sizes that the function's own have.
template <typename... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(real_function(name))(arguments...);
}

/// cuDNN's descriptor of the card, with which its heuristics work as if one were there. Null if
/// this release has no such mode.
Handle card();

// The numbers of cudnn_graph.h.
inline constexpr int kTypeInt64 = 3;
inline constexpr int kTypeDescriptor = 15;

}  // namespace peakgate::virtual_gpu::cudnn
