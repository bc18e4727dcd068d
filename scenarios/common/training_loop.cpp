#include "common/training_loop.h"

#include <ATen/Parallel.h>
#include <c10/core/AutogradState.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <optional>

#include "peakgate/marks.h"

namespace peakgate::scenario {
namespace {

class Network : public torch::nn::Module {
 public:
  explicit Network(const Options& options) {
    std::int64_t width = options.setting("features");
    if (const std::int64_t hidden = options.setting("hidden"); hidden > 0) {
      hidden_ = register_module("hidden", torch::nn::Linear(width, hidden));
      width = hidden;
    }
    head_ = register_module("head", torch::nn::Linear(width, options.setting("outputs")));
    to(options.device);
  }

  at::Tensor forward(const at::Tensor& input) {
    return head_(hidden_ ? hidden_(input).relu() : input);
  }

 private:
  torch::nn::Linear hidden_ = nullptr;
  torch::nn::Linear head_ = nullptr;
};

class Trainer {
 public:
  Trainer(const Options& options, Scenario& scenario)
      : options_(options), scenario_(scenario), network_(options) {}

  void train() {
    const Phase phase("train");
    scenario_.on_train_begin();
    for (std::int64_t i = 0; i < options_.setting("steps"); ++i) {
      const Step step;
      const StepOutput output = forward();
      optimizer_.zero_grad();
      output.loss.backward();
      optimizer_.step();
      scenario_.on_train_step(output);
    }
  }

  void validate(const char* name, std::int64_t steps) {
    if (steps == 0) return;
    const Phase phase(name);
    std::optional<torch::NoGradGuard> no_grad;
    if (scenario_.validates_under_no_grad()) no_grad.emplace();
    scenario_.on_validation_begin();
    for (std::int64_t i = 0; i < steps; ++i) {
      const Step step;
      scenario_.on_validation_step(forward());
    }
    scenario_.on_validation_end();
  }

 private:
  StepOutput forward() {
    const at::Tensor input =
        at::randn({options_.setting("batch"), options_.setting("features")}).to(options_.device);
    const at::Tensor prediction = network_.forward(scenario_.on_batch(input));
    // Not mse_loss, whose scalar owns a batch-sized storage on some releases.
    const at::Tensor loss = (prediction - input.mean(1, /*keepdim=*/true)).square().mean();
    return {.loss = loss, .prediction = prediction};
  }

  const Options& options_;
  Scenario& scenario_;
  Network network_;
  torch::optim::Adam optimizer_{network_.parameters()};
};

}  // namespace

std::vector<Setting> loop_settings() {
  return {
      {"epochs", 4, "epochs"},
      {"steps", 50, "training steps in an epoch"},
      {"validation_steps", 8, "validation steps in an epoch", 0},
      {"sanity_steps", 0, "validation steps before the first training step", 0},
      {"batch", 64, "rows in a batch"},
      {"features", 32, "width of the input"},
      {"hidden", 32, "width of the hidden layer; 0 for a single linear layer", 0},
      {"outputs", 16, "width of the prediction"},
  };
}

void fit(const Options& options, Scenario& scenario, const std::function<void()>& after_epoch) {
  at::set_num_threads(1);  // Kernels size their temporaries by the thread count.
  // A device's backward thread frees its bookkeeping at its own pace, which makes `heap` jitter.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  at::manual_seed(0);
  Trainer trainer(options, scenario);
  trainer.validate("sanity_check", options.setting("sanity_steps"));
  for (std::int64_t i = 0; i < options.setting("epochs"); ++i) {
    {
      const Epoch epoch;
      trainer.train();
      trainer.validate("validation", options.setting("validation_steps"));
      const Phase phase("epoch_end");
      scenario.on_epoch_end();
    }
    after_epoch();
  }
  scenario.on_fit_end();
}

}  // namespace peakgate::scenario
