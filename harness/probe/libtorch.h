// What the probe learns about the LibTorch in the process, with no link to it.
#pragma once

namespace peakgate::probe::libtorch {

inline constexpr const char* kC10Library = "libc10.so";
inline constexpr const char* kCpuLibrary = "libtorch_cpu.so";

/// Notes that the process allocates tensors, and where the library that holds `function` is.
void note_tensor(const void* function);

/// Records the intra-op thread count, once, if LibTorch is in use. Call it outside any Session: it
/// may wait for the loader's lock, whose holder may be making a mark.
void note_runtime();

/// Other PrivateUse1 backends are real accelerators, and must not be reported as simulated.
void note_simulated_device();
bool has_simulated_device();

}  // namespace peakgate::probe::libtorch
