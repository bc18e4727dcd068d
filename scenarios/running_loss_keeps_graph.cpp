// A loss that is added to a running total brings its autograd graph with it. backward() has freed
// the saved tensors by then, so no tensor pool shows it: the graph's nodes pile up on the heap.
#include <ATen/ops/zeros.h>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class RunningLossKeepsGraph : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_step(const StepOutput& output) override {
    if (is("reported")) {
      total_ += output.loss;  // The bug: the total now depends on every step's graph.
    } else {
      total_ += output.loss.detach();  // The fix: the value alone.
    }
  }

  void on_epoch_end() override {
    mean_ = total_.item<double>() / static_cast<double>(options().setting("steps"));
    total_ = at::zeros({}, options().device);
  }

 private:
  at::Tensor total_ = at::zeros({}, options().device);
  double mean_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "a running total of the loss keeps every step's autograd graph",
          .variants = {"reported", "fixed"},
          .settings = {{"steps", 100}},
          .create = create<RunningLossKeepsGraph>};
}

}  // namespace peakgate::scenario
