#include "probe/libtorch.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdio>

#include "probe/device/allocators.h"
#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/sync.h"
#include "record/cuda_driver.h"

namespace peakgate::probe::libtorch {
namespace {

constinit std::atomic<bool> noted_runtime = false;
constinit std::array<std::atomic<bool>, record::kMaxCudaDevices> asked_for_gpu{};
constinit std::atomic<bool> simulated_device = false;

}  // namespace

bool is_loaded() {
  const KeepErrno keep_errno;
  const InProbe in_probe;
  return find_loaded_library(kC10Library) != nullptr;
}

void note_library() {
  const KeepErrno keep_errno;
  const InProbe in_probe;
  void* handle = find_loaded_library(kC10Library);
  link_map* library = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0)
    return;
  auto& path = counters::header().libc10_path;
  std::snprintf(path.data(), path.size(), "%s", library->l_name);
}

void note_first_tensor(const void* function) {
  record::Header& header = counters::header();
  if (shared(header.used_tensors).exchange(true) || header.libc10_path[0] != '\0') return;
  if (Dl_info library{}; dladdr(function, &library) != 0 && library.dli_fname != nullptr) {
    std::snprintf(header.libc10_path.data(), header.libc10_path.size(), "%s", library.dli_fname);
  }
}

void note_gpu(int index) {
  if (counters::header().accelerator != record::Accelerator::kCuda ||
      !is_first_call(asked_for_gpu[index]))
    return;
  const KeepErrno keep_errno;
  const InProbe in_probe;
  if (void* driver = find_loaded_library(record::kCudaDriver)) {
    counters::header().gpus[index] = record::describe_gpu(driver, index);
  }
}

void note_runtime(bool at_exit) {
  if (!at_exit) allocators::follow();
  if (!is_first_call(noted_runtime) && !at_exit) return;
  const KeepErrno keep_errno;
  const InProbe in_probe;
  record::Header& header = counters::header();
  if (header.threads != 0 || !shared(header.used_tensors).load()) return;
  // at::get_num_threads() would also set up the thread pools, and so change what is measured.
  if (void* ask = find_next_symbol("omp_get_max_threads", kCpuLibrary)) {
    header.threads = reinterpret_cast<int (*)()>(ask)();
  }
}

void note_simulated_device() { simulated_device = true; }

bool has_simulated_device() { return simulated_device; }

}  // namespace peakgate::probe::libtorch
