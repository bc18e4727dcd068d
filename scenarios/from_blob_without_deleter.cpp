// from_blob borrows its buffer. One that was allocated for the tensor is never freed unless a
// deleter goes with it, and since LibTorch did not allocate it, only the heap shows the loss.
#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "common/scenario.h"

namespace peakgate::scenario {
namespace {

/// As a C library's decoder or filter does, it returns a buffer that is the caller's to free.
float* without_outliers(const float* values, std::int64_t count) {
  auto* result = new float[count];
  std::transform(values, values + count, result,
                 [](float value) { return std::clamp(value, -3.0F, 3.0F); });
  return result;
}

void release(void* buffer) { delete[] static_cast<float*>(buffer); }

class FromBlobWithoutDeleter : public Scenario {
 public:
  using Scenario::Scenario;

  at::Tensor on_batch(const at::Tensor& batch) override {
    const at::Tensor host = batch.cpu();
    float* buffer = without_outliers(host.const_data_ptr<float>(), host.numel());
    const at::Tensor input = is("reported") ? at::from_blob(buffer, host.sizes())  // The bug.
                                            : at::from_blob(buffer, host.sizes(), release);
    return input.to(options().device);
  }
};

}  // namespace

Definition define() {
  return {.summary = "each batch is wrapped by from_blob with no deleter, and never freed",
          .variants = {"reported", "fixed"},
          // A batch of 64 x 256 floats is 64 KiB.
          .settings = {{"features", 256}},
          .create = create<FromBlobWithoutDeleter>};
}

}  // namespace peakgate::scenario
