#include "runner/gpus.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <system_error>

#include "record/cuda_driver.h"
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

Answer ask_driver_in_child() {
  void* shared =
      mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  auto* answer = new (shared) Answer;
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    ask_driver(*answer);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  const Answer copy = *answer;
  munmap(shared, sizeof(Answer));
  return copy;
}

}  // namespace

GpuList list_gpus() {
  constexpr int kNoDevice = 100;  // CUDA_ERROR_NO_DEVICE
  const Answer answer = ask_driver_in_child();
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
