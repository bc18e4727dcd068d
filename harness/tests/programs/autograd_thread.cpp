// Takes a 1 MiB gradient on the simulated device in each step, drops it, and makes another tensor
// of that size. Autograd's thread, which shares the gradient, runs only when this one cannot. With
// `early` it is the other way round, so that backward is over before this thread waits for it.
//
//   autograd_thread grad|backward late|early
#include <ATen/ops/ones.h>
#include <sched.h>
#include <torch/csrc/autograd/autograd.h>

#include <exception>
#include <iostream>
#include <string_view>

#include "peakgate/marks.h"
#include "peakgate/sim_device.h"

namespace {

void stay_on_one_core() {
  cpu_set_t cores{};
  CPU_SET(sched_getcpu(), &cores);
  TORCH_CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

void give_way_to_other_threads() {
  const sched_param none{};
  TORCH_CHECK(sched_setscheduler(0, SCHED_IDLE, &none) == 0);
}

void run(bool accumulates, bool is_late) {
  stay_on_one_core();
  const at::Tensor weight = at::ones({1 << 18}, peakgate::sim::device()).requires_grad_();
  if (is_late) {
    weight.register_hook([](const at::Tensor& /*gradient*/) { give_way_to_other_threads(); });
  }
  for (int epoch = 0; epoch < 3; ++epoch) {
    const peakgate::Epoch mark;
    for (int i = 0; i < 10; ++i) {
      const peakgate::Step step;
      if (accumulates) {
        weight.mean().backward();
        weight.mutable_grad().reset();
      } else {
        torch::autograd::grad({weight.mean()}, {weight});
      }
      const at::Tensor other = weight.detach().clone();
      if (!is_late) give_way_to_other_threads();  // Not sooner, or autograd's would inherit it.
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    TORCH_CHECK(argc == 3, "two arguments are needed");
    run(std::string_view(argv[1]) == "backward", std::string_view(argv[2]) == "late");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
