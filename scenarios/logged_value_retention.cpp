// PyTorch Lightning #4556 and #4592. A value logged for the epoch stays on the device, one for each
// step, and each scalar takes a whole 512-byte block there.
#include <ATen/ops/zeros.h>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class LoggedValueRetention : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_step(const StepOutput& output) override {
    const at::Tensor value = output.loss.detach();
    if (is("reported")) {
      logged_.push_back(value);  // The bug.
    } else if (is("moved_to_cpu")) {
      logged_.push_back(value.cpu());  // move_metrics_to_cpu: the growth moves to the host.
    } else {
      sum_ += value;  // The fix: a running reduction.
    }
  }

  void on_epoch_end() override {
    for (const at::Tensor& value : logged_) sum_ += value;
    logged_.clear();
    mean_ = sum_.item<double>() / static_cast<double>(options().setting("steps"));
    sum_.zero_();
  }

 private:
  std::vector<at::Tensor> logged_;
  at::Tensor sum_ = at::zeros({}, options().device);
  double mean_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "values logged for the epoch stay on the device, one for each step",
          .variants = {"reported", "moved_to_cpu", "fixed"},
          .create = create<LoggedValueRetention>};
}

}  // namespace peakgate::scenario
