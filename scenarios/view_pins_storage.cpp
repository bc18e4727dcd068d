// Indexing gives a view, which owns the whole storage however little of it is seen. A few rows that
// are kept as examples then cost a whole batch each.
#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

class ViewPinsStorage : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_step(const StepOutput& output) override {
    if (std::ssize(examples_) == options().setting("examples")) return;
    const at::Tensor row = output.prediction.detach()[0];
    if (is("reported")) {
      examples_.push_back(row);  // The bug: one row is wanted, and the batch stays.
    } else {
      examples_.push_back(row.clone());  // The fix: a storage of its own.
    }
  }

  void on_fit_end() override {
    for (const at::Tensor& example : examples_) score_ += example.mean().item<double>();
  }

 private:
  std::vector<at::Tensor> examples_;
  double score_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "one row of a prediction is kept as a view, and pins the whole batch",
          .variants = {"reported", "fixed"},
          // A prediction of 128 x 512 floats is 256 KiB, and its first row 2 KiB.
          .settings = {{"batch", 128},
                       {"outputs", 512},
                       {"examples", 32, "predictions whose first row is kept to the end"}},
          .create = create<ViewPinsStorage>};
}

}  // namespace peakgate::scenario
