// A LibTorch program that knows nothing of peakgate, with two optimizers. With an argument, it
// keeps each step's loss.
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>

#include <iostream>

int main(int argc, char** /*argv*/) {  // NOLINT(bugprone-exception-escape)
  torch::manual_seed(0);
  const torch::Tensor weight = torch::randn({32, 8}).requires_grad_();
  const torch::Tensor bias = torch::zeros({8}).requires_grad_();
  torch::optim::Adam first({weight});
  torch::optim::SGD second({bias}, 0.1);
  std::vector<torch::Tensor> losses;
  for (int step = 0; step < 40; ++step) {
    first.zero_grad();
    second.zero_grad();
    const torch::Tensor loss = (torch::randn({16, 32}).mm(weight) + bias).square().mean();
    loss.backward();
    first.step();
    std::cout << second.step([&] { return loss.detach(); }).item<float>() << '\n';
    if (argc > 1) losses.push_back(loss.detach());
  }
}
