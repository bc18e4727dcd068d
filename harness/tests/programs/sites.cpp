// Trains on the simulated device, whose backward runs on a thread of its own.
//
//   sites [leak]     keeps each step's gradient, which that thread allocates
#include <ATen/ops/ones.h>

#include <vector>

#include "peakgate/marks.h"
#include "peakgate/sim_device.h"

int main(int count, char** /*arguments*/) {  // NOLINT(bugprone-exception-escape)
  const at::Device device = peakgate::sim::device();
  const at::Tensor weights = at::ones({1 << 16}).to(device).requires_grad_();
  const at::Tensor table = at::ones({8 << 20}).to(device);  // Larger than the leak.
  std::vector<at::Tensor> gradients;
  for (int i = 0; i < 40; ++i) {
    const peakgate::Step step;
    const at::Tensor loss = weights.mul(weights).sum();
    loss.backward();  // BACKWARD
    if (count > 1) gradients.push_back(weights.grad());
    weights.mutable_grad().reset();
  }
}
