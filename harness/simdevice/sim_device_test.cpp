#include "peakgate/sim_device.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <chrono>
#include <thread>

namespace peakgate::sim {
namespace {

class SimDevice : public ::testing::Test {
 protected:
  void TearDown() override {
    set_capacity(0);
    // Autograd's thread lets go of the gradients only after grad() has returned.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (allocated_bytes() != 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(allocated_bytes(), 0);
  }

  /// Results and gradients must be the CPU's.
  static void expect_same_as_cpu(const std::function<at::Tensor(const at::Tensor&)>& function,
                                 at::IntArrayRef shape) {
    const at::Tensor input = at::randn(shape, at::detail::createCPUGenerator(/*seed_val=*/1));
    std::vector<at::Tensor> results;
    for (const at::Device where : {at::Device(at::kCPU), device()}) {
      const at::Tensor leaf = input.to(where).detach().requires_grad_();
      const at::Tensor output = function(leaf);
      EXPECT_EQ(output.device(), where);
      results.push_back(output.detach().cpu());
      results.push_back(torch::autograd::grad({output.square().sum()}, {leaf})[0].cpu());
    }
    EXPECT_TRUE(at::allclose(results[0], results[2], 1e-4, 1e-4));
    EXPECT_TRUE(at::allclose(results[1], results[3], 1e-4, 1e-4));
  }
};

TEST_F(SimDevice, FiftyKeptScalarsCost25600Bytes) {
  std::vector<at::Tensor> kept;
  kept.reserve(50);
  for (int i = 0; i < 50; ++i) kept.push_back(at::ones({1000}, device()).mean());
  EXPECT_EQ(allocated_bytes(), 25'600);
}

TEST_F(SimDevice, BlocksAreRoundedUpTo512AndViewsAreFree) {
  const at::Tensor none = at::empty({0}, device());
  const at::Tensor tensor = at::empty({129}, device());
  const at::Tensor view = tensor.slice(0, 1).view({2, 64}).t();
  EXPECT_EQ(allocated_bytes(), 1024);
  EXPECT_TRUE(view.is_alias_of(tensor));
}

TEST_F(SimDevice, AKernelCostsOnlyItsResult) {
  const at::Tensor matrix = at::ones({512, 512}, device());
  reset_peak();
  const at::Tensor product = matrix.t().mm(matrix);
  EXPECT_EQ(peak_bytes(), 2 << 20);
}

TEST_F(SimDevice, WritesReachTheirTensor) {
  const at::Tensor tensor = at::zeros({4}, device());
  tensor.slice(0, 2).add_(1);
  tensor.resize_({200});
  EXPECT_EQ(tensor.slice(0, 0, 4).sum().item<float>(), 2);
  at::Tensor out = at::empty({0}, device());
  at::cumsum_out(out, tensor.slice(0, 0, 4), 0);
  EXPECT_EQ(out[3].item<float>(), 2);
  EXPECT_EQ(allocated_bytes(), 1024 + 512);
}

TEST_F(SimDevice, ComputesWhatTheCpuDoes) {
  expect_same_as_cpu([](const auto& x) { return x.mm(x.t()).relu().log_softmax(1); }, {8, 5});
  expect_same_as_cpu([](const auto& x) { return at::cat({x, x * 2}).index({x.argmax(0)}); },
                     {6, 3});
  expect_same_as_cpu([](const auto& x) { return at::layer_norm(x, {7}) * x; }, {3, 7});
  expect_same_as_cpu(
      [](const auto& x) { return at::max_pool2d(at::conv2d(x, x.slice(2, 0, 3)), 1); },
      {2, 3, 6, 6});
}

TEST_F(SimDevice, RunsOutOfMemoryAtItsCapacityAndRecovers) {
  set_capacity(4096);
  const at::Tensor first = at::ones({512}, device());
  EXPECT_THROW(at::empty({513}, device()), c10::OutOfMemoryError);
  EXPECT_THROW(first.nonzero(), c10::OutOfMemoryError);
  const at::Tensor second = first + 1;
  EXPECT_EQ(allocated_bytes(), 4096);
}

}  // namespace
}  // namespace peakgate::sim
