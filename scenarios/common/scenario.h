// What a scenario's source file is written against: the shared loop's hooks, and its own entry.
// It has the tensor and its methods; a function such as at::zeros is in <ATen/ops/zeros.h>.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace peakgate::scenario {

/// What one run was asked to do.
struct Options {
  std::string variant;
  at::Device device = at::kCPU;
  std::map<std::string, std::int64_t> settings;

  [[nodiscard]] std::int64_t setting(const std::string& name) const { return settings.at(name); }
};

/// What a step returns. Both tensors are on the device, and in training have their autograd graph.
struct StepOutput {
  at::Tensor loss;        // A scalar with a 4-byte storage.
  at::Tensor prediction;  // `batch` by `outputs` floats.
};

/// The loop's hooks, in the order in which an epoch calls them. A scenario overrides a few.
class Scenario {
 public:
  explicit Scenario(Options options) : options_(std::move(options)) {}
  virtual ~Scenario() = default;
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  virtual void on_train_begin() {}
  /// In training and in validation: gets the batch on the device, and returns the network's input.
  virtual at::Tensor on_batch(const at::Tensor& batch) { return batch; }
  virtual void on_train_step(const StepOutput& /*output*/) {}
  [[nodiscard]] virtual bool validates_under_no_grad() const { return true; }
  virtual void on_validation_begin() {}
  virtual void on_validation_step(const StepOutput& /*output*/) {}
  virtual void on_validation_end() {}
  virtual void on_epoch_end() {}
  /// Once, after the last epoch.
  virtual void on_fit_end() {}

 protected:
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] bool is(const char* variant) const { return options_.variant == variant; }

 private:
  Options options_;
};

struct Setting {
  std::string name;
  std::int64_t value = 0;  // The default.
  std::string help;        // May be left out when giving one of the loop's settings a new default.
  std::int64_t minimum = 1;
};

struct Definition {
  std::string summary;
  std::vector<std::string> variants;  // Includes "reported" and "fixed".
  std::vector<Setting> settings;      // Beside, or instead of, the loop's.
  std::function<std::unique_ptr<Scenario>(const Options&)> create;
};

template <typename Derived>
std::unique_ptr<Scenario> create(const Options& options) {
  return std::make_unique<Derived>(options);
}

/// Each scenario's source file defines this.
Definition define();

}  // namespace peakgate::scenario
