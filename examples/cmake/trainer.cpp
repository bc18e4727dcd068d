#include "trainer.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/randn.h>
#include <c10/core/GradMode.h>
#include <peakgate/sim_device.h>

#include <vector>

struct Trainer::State {
  at::Tensor weights = at::randn({64, 64}).to(peakgate::sim::device()).requires_grad_();
  std::vector<at::Tensor> losses;
};

Trainer::Trainer() : state_(std::make_unique<State>()) {}

Trainer::~Trainer() = default;

void Trainer::step() {
  at::Tensor& weights = state_->weights;
  const at::Tensor batch = at::randn({32, 64}).to(weights.device());
  const at::Tensor loss = batch.mm(weights).square().sum();
  loss.backward();
#ifdef BUG
  state_->losses.push_back(loss);
#endif

  const c10::NoGradGuard no_grad;
  weights.sub_(weights.grad(), 1e-3);
  weights.mutable_grad().reset();
}
