// What the probe learns about the LibTorch in the process, with no link to it.
#pragma once

#include "probe/ledger/counters.h"

namespace peakgate::probe::libtorch {

inline constexpr const char* kC10Library = "libc10.so";
inline constexpr const char* kCudaLibrary = "libc10_cuda.so";
inline constexpr const char* kCpuLibrary = "libtorch_cpu.so";

inline constexpr std::int8_t kCudaType = 1;  // Of c10::DeviceType.

/// How often autograd's engine has been run, on any thread.
inline constinit std::atomic<long> autograd_calls = 0;

[[nodiscard]] bool is_loaded();

/// Notes where a LibTorch that is loaded lies, since the program may fail before its first tensor.
void note_library();

/// Notes that the process allocates tensors, and where the library that holds `function` is.
void note_first_tensor(const void* function);
inline void note_tensor(const void* function) {
  if (!shared(counters::header().used_tensors).load(kRelaxed)) note_first_tensor(function);
}

/// Records the model and size of a GPU that is in use.
void note_gpu(int index);

/// Called after each step and at the exit: records the intra-op thread count, and follows the CUDA
/// allocator. Call it outside any Session: it may wait for the loader's lock, whose holder may be
/// making a mark.
void note_runtime(bool at_exit = false);

/// Other PrivateUse1 backends are real accelerators, and must not be reported as simulated.
void note_simulated_device();
bool has_simulated_device();

}  // namespace peakgate::probe::libtorch
