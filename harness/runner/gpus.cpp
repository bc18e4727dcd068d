#include "runner/gpus.h"

#include <fmt/format.h>

#include <algorithm>

#include "record/cuda_driver.h"
#include "runner/in_child.h"
#include "support/text.h"

namespace peakgate {
namespace {

struct Answer {
  bool has_driver = false;
  int error = -1;
  int count = 0;
  std::array<record::GpuInfo, record::kMaxCudaDevices> gpus{};
};

void ask_driver(Answer& answer) {
  void* driver = dlopen(record::kCudaDriver, RTLD_NOW);
  answer.has_driver = driver != nullptr;
  if (driver == nullptr) return;
  int count = 0;
  answer.error = record::call_driver(driver, "cuInit", 0U);
  if (answer.error == 0) answer.error = record::call_driver(driver, "cuDeviceGetCount", &count);
  for (; answer.count < std::min(count, record::kMaxCudaDevices); ++answer.count) {
    answer.gpus[answer.count] = record::describe_gpu(driver, answer.count);
  }
}

}  // namespace

GpuList list_gpus() {
  constexpr int kNoDevice = 100;  // CUDA_ERROR_NO_DEVICE
  const auto answer = ask_in_child<Answer>(ask_driver);
  GpuList list;
  for (int i = 0; i < answer.count; ++i) {
    list.gpus.push_back({printable(answer.gpus[i].model.data()), answer.gpus[i].memory});
  }
  if (!answer.has_driver) {
    list.problem = fmt::format("no NVIDIA driver ({}) was found", record::kCudaDriver);
  } else if (answer.error != 0 && answer.error != kNoDevice) {
    list.problem = fmt::format("the NVIDIA driver failed to start, with error {}", answer.error);
  } else if (list.gpus.empty()) {
    list.problem = "the NVIDIA driver shows no GPU (is CUDA_VISIBLE_DEVICES set?)";
  }
  return list;
}

}  // namespace peakgate
