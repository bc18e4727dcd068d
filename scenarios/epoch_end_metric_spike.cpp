// PyTorch Lightning #7498. The loop keeps one result record a step for the reduction at the epoch's
// end, so host memory climbs through each epoch, peaks at its end and drops. The tensors are tiny;
// the bookkeeping around them is what costs.
#include <ATen/ops/stack.h>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

/// A step's result as that loop kept it: the value, and how it is to be logged and reduced.
struct ResultRecord {
  at::Tensor value;
  std::map<std::string, std::string> meta;
};

class EpochEndMetricSpike : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_step(const StepOutput& output) override {
    const ResultRecord record{.value = output.loss.detach().cpu(),
                              .meta = {{"name", "train_loss"},
                                       {"reduce", "mean"},
                                       {"on_step", "false"},
                                       {"on_epoch", "true"},
                                       {"logger", "true"},
                                       {"progress_bar", "false"},
                                       {"sync_distributed", "false"},
                                       {"batch_size", std::to_string(output.prediction.size(0))}}};
    if (is("reported")) {
      records_.push_back(record);  // The bug: every record waits for the end of the epoch.
    } else {
      mean_ += (record.value.item<double>() - mean_) / ++count_;  // The fix: reduce as they come.
    }
  }

  void on_epoch_end() override {
    count_ = 0;
    if (records_.empty()) return;
    std::vector<at::Tensor> values;
    values.reserve(records_.size());
    for (const ResultRecord& record : records_) values.push_back(record.value);
    mean_ = at::stack(values).mean().item<double>();
    records_ = {};
  }

 private:
  std::vector<ResultRecord> records_;
  double mean_ = 0;
  int count_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "a result record is kept for every step, for the epoch's reduction",
          .variants = {"reported", "fixed"},
          .settings = {{"steps", 200}},
          .create = create<EpochEndMetricSpike>};
}

}  // namespace peakgate::scenario
