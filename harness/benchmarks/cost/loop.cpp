// The C++ work of the cost benchmark. For each number on its input, every thread does that many
// steps, and it prints the seconds that they took.
//
//   cost_loop mlp THREADS WIDTH BATCH    each thread trains a network of its own with Adam
//   cost_loop allocate THREADS           each makes and drops small tensors
#include <ATen/Parallel.h>
#include <torch/optim/adam.h>

#include <barrier>
#include <chrono>
#include <iostream>
#include <thread>

#include "peakgate/marks.h"

namespace {

using Work = std::function<void()>;
using Words = std::vector<std::string>;

Work training_step(std::int64_t width, std::int64_t batch) {
  constexpr std::size_t kLayers = 3;
  std::vector<at::Tensor> parameters;
  for (std::size_t layer = 0; layer < kLayers; ++layer) {
    parameters.push_back((at::randn({width, width}) / std::sqrt(width)).requires_grad_());
    parameters.push_back(at::zeros({width}).requires_grad_());
  }
  const auto optimizer = std::make_shared<torch::optim::Adam>(parameters);
  return [=] {
    optimizer->zero_grad();
    at::Tensor values = at::randn({batch, width});
    const at::Tensor target = values;
    for (std::size_t layer = 0; layer < kLayers; ++layer) {
      values = at::linear(values, parameters[2 * layer], parameters[(2 * layer) + 1]);
      if (layer + 1 < kLayers) values = values.relu();
    }
    at::mse_loss(values, target).backward();
    optimizer->step();
  };
}

void allocating_step() {
  std::vector<at::Tensor> held(16);
  for (std::int64_t i = 0; i < 256; ++i) held[i % held.size()] = at::empty({16 + i});
}

Work work_for(const Words& words) {
  at::set_num_threads(1);
  if (words.at(0) == "allocate") return allocating_step;
  return training_step(std::stoi(words.at(2)), std::stoi(words.at(3)));
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const Words words(argv + 1, argv + argc);
  const int threads = std::stoi(words.at(1));
  int steps = 0;
  std::barrier together(threads);
  const auto take_turn = [&](const Work& work) {
    together.arrive_and_wait();
    const int count = steps;
    for (int step = 0; step < count; ++step) work();
    together.arrive_and_wait();
    return count > 0;
  };
  std::vector<std::jthread> others;
  while (std::ssize(others) + 1 < threads) {
    others.emplace_back([&, work = work_for(words)] {
      at::set_num_threads(1);
      while (take_turn(work)) {
      }
    });
  }
  const Work work = work_for(words);
  std::cout << "loop " << getpid() << std::endl;  // NOLINT(performance-avoid-endl)
  while (std::cin >> steps) {
    std::optional<peakgate::Step> mark;
    if (words[0] == "allocate") mark.emplace();  // It has no optimizer to give steps.
    const auto start = std::chrono::steady_clock::now();
    take_turn(work);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::cout << "loop " << took.count() << std::endl;  // NOLINT(performance-avoid-endl)
  }
  steps = 0;
  take_turn(work);
}
