// PyTorch Lightning #11480. A profiler with no schedule keeps every event until it is stopped, so
// host memory grows for as long as the job runs.
#include <torch/csrc/autograd/profiler_kineto.h>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

namespace kineto = torch::autograd::profiler;

class ProfilerLeak : public Scenario {
 public:
  using Scenario::Scenario;

  void on_train_begin() override {
    if (is("off") || is_recording_) return;
    const kineto::ProfilerConfig config(kineto::ProfilerState::KINETO);
    kineto::prepareProfiler(config, {kineto::ActivityType::CPU});
    kineto::enableProfiler(config, {kineto::ActivityType::CPU});
    is_recording_ = true;
    recorded_steps_ = 0;
  }

  void on_train_step(const StepOutput& /*output*/) override {
    if (is("reported")) return;                                    // The bug: nothing stops it.
    if (++recorded_steps_ == options().setting("window")) stop();  // The fix: a bounded window.
  }

  void on_epoch_end() override {
    if (!is("reported")) stop();  // The epoch may be shorter than the window.
  }

  void on_fit_end() override { stop(); }

 private:
  void stop() {
    if (is_recording_) kineto::disableProfiler();
    is_recording_ = false;
  }

  bool is_recording_ = false;
  std::int64_t recorded_steps_ = 0;
};

}  // namespace

Definition define() {
  return {.summary = "a profiler that is never stopped keeps every event",
          .variants = {"reported", "fixed", "off"},
          .settings = {{"steps", 150},
                       {"window", 20, "steps that the fixed variant profiles in each epoch"}},
          .create = create<ProfilerLeak>};
}

}  // namespace peakgate::scenario
