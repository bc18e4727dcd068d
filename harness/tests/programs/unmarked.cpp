// A LibTorch program that knows nothing of peakgate, with two optimizers. With the argument `wide`
// it trains two layers of 512 by 512 instead, and with any other it keeps each step's loss.
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>

#include <iostream>
#include <string_view>

namespace {

void train_wide_layers() {
  const auto options = torch::nn::LinearOptions(512, 512).bias(false);
  torch::nn::Linear first(options);
  torch::nn::Linear second(options);
  torch::optim::Adam optimizer(std::vector{first->weight, second->weight});
  for (int step = 0; step < 4; ++step) {
    optimizer.zero_grad();
    const torch::Tensor batch = torch::ones({8, 512});
    second(first(batch).sin()).sum().backward();
    optimizer.step();
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc > 1 && std::string_view(argv[1]) == "wide") {
    train_wide_layers();
    return 0;
  }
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
