// PyTorch Lightning #5735. The evaluation loop keeps its outputs until the next validation begins,
// so a model that fits in its first epoch runs out of device memory in its second.
#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class CachedEvalOutputs : public Scenario {
 public:
  using Scenario::Scenario;

  void on_validation_step(const StepOutput& output) override {
    outputs_.push_back(output.prediction);
  }

  void on_validation_begin() override {
    if (is("reported")) outputs_.clear();  // The bug: only now, after a whole epoch of training.
  }

  void on_validation_end() override {
    score_ = 0;
    for (const at::Tensor& output : outputs_) score_ += output.mean().item<double>();
    if (is("fixed")) outputs_.clear();  // The fix: as soon as they have been used.
  }

 private:
  std::vector<at::Tensor> outputs_;
  double score_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "validation outputs stay on the device through the next epoch's training",
          .variants = {"reported", "fixed"},
          // 32 outputs of 256 x 1024 floats, 1 MiB each.
          .settings = {{"validation_steps", 32}, {"batch", 256}, {"outputs", 1024}},
          .create = create<CachedEvalOutputs>};
}

}  // namespace peakgate::scenario
