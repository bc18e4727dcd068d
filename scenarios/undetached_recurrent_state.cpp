// Recurrent state that is carried to the next step leads back to the last step's graph, so the
// second backward() fails, and its message suggests retain_graph. With that the error goes, and
// every step's activations stay until the sequence ends.
#include <ATen/ops/randn.h>

#include <cmath>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

/// An Elman cell that reads an epoch's predictions as one sequence, and learns once from each.
class UndetachedRecurrentState : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_begin() override {
    state_ = recurrent_.new_zeros({options().setting("batch"), width_});
  }

  void on_train_step(const StepOutput& output) override {
    const at::Tensor drive = output.prediction.detach().mm(input_);
    state_ = drive.addmm(state_, recurrent_).tanh();
    const at::Tensor loss = state_.square().mean();
    if (is("reported")) {
      loss.backward({}, /*retain_graph=*/true);  // The bug.
    } else {
      loss.backward();
      state_ = state_.detach();  // The fix: the next step starts from the value alone.
    }
  }

  void on_epoch_end() override {
    state_.reset();
    for (const at::Tensor& weights : {input_, recurrent_}) {
      weights.detach().sub_(weights.grad(), kLearningRate);
      weights.grad().zero_();
    }
  }

 private:
  static constexpr double kLearningRate = 1e-3;

  [[nodiscard]] at::Tensor weights_from(std::int64_t inputs) const {
    return at::randn({inputs, width_}).div(std::sqrt(inputs)).to(options().device).requires_grad_();
  }

  std::int64_t width_ = options().setting("state");
  at::Tensor input_ = weights_from(options().setting("outputs"));
  at::Tensor recurrent_ = weights_from(width_);
  at::Tensor state_;
};

}  // namespace

Definition define() {
  return {.summary = "recurrent state that is never detached keeps every step's activations",
          .variants = {"reported", "fixed"},
          // Each reported step goes back through all the earlier ones, so an epoch is short.
          .settings = {{"steps", 30}, {"state", 64, "width of the recurrent state"}},
          .create = create<UndetachedRecurrentState>};
}

}  // namespace peakgate::scenario
