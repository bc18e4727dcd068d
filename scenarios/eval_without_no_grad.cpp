// Module::eval() does not switch autograd off. With no NoGradGuard each validation step builds a
// graph, no backward() frees its activations, and the sum of the losses holds them all.
#include <ATen/ops/zeros.h>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class EvalWithoutNoGrad : public Scenario {
 public:
  using Scenario::Scenario;

  // The bug, and its fix: all the rest is the same.
  [[nodiscard]] bool validates_under_no_grad() const override { return is("fixed"); }

  void on_validation_begin() override { total_ = at::zeros({}, options().device); }

  void on_validation_step(const StepOutput& output) override { total_ += output.loss; }

  void on_validation_end() override {
    score_ = total_.item<double>();
    total_.reset();
  }

 private:
  at::Tensor total_;
  double score_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "validation with no NoGradGuard keeps every step's activations",
          .variants = {"reported", "fixed"},
          // A hidden activation of 128 x 512 floats is 256 KiB.
          .settings = {{"validation_steps", 32}, {"batch", 128}, {"hidden", 512}},
          .create = create<EvalWithoutNoGrad>};
}

}  // namespace peakgate::scenario
