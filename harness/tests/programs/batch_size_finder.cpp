// Halves its batch until it fits on the simulated device, and trains on. With an argument, it then
// fails for another reason.
#include <ATen/ops/empty.h>

#include "peakgate/marks.h"
#include "peakgate/sim_device.h"

int main(int argc, char** /*argv*/) {  // NOLINT(bugprone-exception-escape)
  std::int64_t bytes = 8 << 20;
  for (int i = 0; i < 10; ++i) {
    const peakgate::Step step;
    try {
      at::empty({bytes}, at::TensorOptions(peakgate::sim::device()).dtype(at::kByte));
    } catch (const c10::OutOfMemoryError&) {
      bytes /= 2;
    }
  }
  return argc > 1 ? 1 : 0;
}
