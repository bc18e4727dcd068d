// PyTorch Lightning #15514. Defining an epoch-end hook that takes the steps' outputs, even an empty
// one, makes the loop keep every step's tensors until the epoch ends.
#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class TrainingEpochEndOom : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_step(const StepOutput& output) override {
    if (is("fixed")) return;  // The fix: a hook that takes no outputs, so none are kept.
    keep(output.prediction);  // The bug.
    if (options().setting("keep_loss") != 0) keep(output.loss);
  }

  void on_epoch_end() override { outputs_.clear(); }

 private:
  void keep(const at::Tensor& tensor) {
    if (is("detached")) {
      outputs_.push_back(tensor.detach());  // Drops the graph, but not the storage.
    } else if (is("moved_to_cpu")) {
      outputs_.push_back(tensor.detach().cpu());  // The same growth, on the host.
    } else {
      outputs_.push_back(tensor);
    }
  }

  std::vector<at::Tensor> outputs_;
};

}  // namespace

Definition define() {
  return {.summary = "an epoch-end hook makes the loop keep every step's outputs",
          .variants = {"reported", "detached", "moved_to_cpu", "fixed"},
          // An output of 256 x 1024 floats is 1 MiB.
          .settings = {{"batch", 256},
                       {"outputs", 1024},
                       {"keep_loss", 1, "1 if a step returns its loss beside its output", 0}},
          .create = create<TrainingEpochEndOom>};
}

}  // namespace peakgate::scenario
