// What is asked about kernels before their launch, and how the driver's functions are found.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

struct Extent {
  unsigned x, y, z;
};

/// What stands between <<< and >>>.
struct Configuration {
  Extent grid;
  Extent block;
  std::size_t shared_bytes;
  Handle stream;
};
thread_local Configuration configuration;

/// The start of cudaFuncAttributes.
struct KernelAttributes {
  std::size_t shared_bytes = 0;
  std::size_t constant_bytes = 0;
  std::size_t local_bytes = 0;
  int threads = machine().attributes[kThreadsPerBlock];
  int registers = 32;  // So few that they never bound the occupancy.
  // PyTorch's wheels serve 8.9 with kernels for 8.6, and cub refuses one that it was not built for.
  int ptx_version = architecture() == 89 ? 86 : architecture();
  int binary_version = ptx_version;
  int cache_mode = 0;
  int dynamic_shared_bytes = machine().attributes[kSharedPerBlock];
  int carveout = -1;
  std::array<int, 6> cluster{};
};

/// NVIDIA's libraries that try the driver's private interface, and do without it.
constexpr std::array<std::string_view, 7> kMayLackDriver = {
    "libcudart", "libcudnn", "libcublas", "libcupti", "libnvrtc", "libnvJitLink", "libnvperf"};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] Handle __cudaRegisterFatBinary(Handle binary) {
  return binary;
}

PEAKGATE_CALL __cudaPushCallConfiguration(Extent grid, Extent block, std::size_t shared_bytes,
                                          Handle stream) {
  configuration = {grid, block, shared_bytes, stream};
  return kSuccess;
}

PEAKGATE_CALL __cudaPopCallConfiguration(Extent* grid, Extent* block, std::size_t* shared_bytes,
                                         Handle* stream) {
  answer(grid, configuration.grid);
  answer(block, configuration.block);
  answer(shared_bytes, configuration.shared_bytes);
  return answer(stream, configuration.stream);
}
// NOLINTEND(bugprone-reserved-identifier)

PEAKGATE_CALL cudaFuncGetAttributes(KernelAttributes* attributes) {
  return answer(attributes, KernelAttributes{});
}

PEAKGATE_CALL cuFuncGetAttribute(int* value, int attribute) {
  const KernelAttributes kernel;
  const std::array by_number = {kernel.threads,
                                0,
                                0,
                                0,
                                kernel.registers,
                                kernel.ptx_version,
                                kernel.binary_version,
                                0,
                                kernel.dynamic_shared_bytes};
  return answer(value,
                attribute >= 0 && attribute < std::ssize(by_number) ? by_number.at(attribute) : 0);
}
PEAKGATE_ALIAS(cuKernelGetAttribute, cuFuncGetAttribute);

PEAKGATE_CALL cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle /*kernel*/,
                                                            int threads, std::size_t shared_bytes) {
  return answer(blocks, occupancy(threads, shared_bytes));
}
PEAKGATE_ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
               cudaOccupancyMaxActiveBlocksPerMultiprocessor);
PEAKGATE_ALIAS(cuOccupancyMaxActiveBlocksPerMultiprocessor,
               cudaOccupancyMaxActiveBlocksPerMultiprocessor);

PEAKGATE_CALL cuOccupancyMaxActiveClusters(int* clusters) {
  return answer(clusters, machine().attributes[kMultiprocessors]);
}
PEAKGATE_ALIAS(cudaOccupancyMaxActiveClusters, cuOccupancyMaxActiveClusters);

PEAKGATE_CALL cuGetErrorString(int status, const char** text) {
  return answer(text, status == kOutOfMemory ? "out of memory" : "an error of the virtual GPU");
}
PEAKGATE_ALIAS(cuGetErrorName, cuGetErrorString);

/// A runtime that is linked into a library needs this private interface, which is not documented.
PEAKGATE_CALL cuGetExportTable() {
  Dl_info caller{};
  if (dladdr(__builtin_return_address(0), &caller) == 0) return kNotSupported;
  std::string_view name = caller.dli_fname;
  name.remove_prefix(name.rfind('/') + 1);
  const auto is_caller = [&](std::string_view start) { return name.starts_with(start); };
  if (std::ranges::any_of(kMayLackDriver, is_caller)) return kNotSupported;
  refuse("cuGetExportTable, which the CUDA runtime inside " + std::string(name) + " calls");
}

/// A name stands for its second version if it has one, as it does in the driver's header.
PEAKGATE_CALL cuGetProcAddress_v2(const char* name, void** function, int /*version*/,
                                  std::uint64_t /*flags*/, int* lookup) {
  *function = driver_call((std::string(name) + "_v2").c_str());
  if (*function == nullptr) *function = driver_call(name);
  return answer(lookup, *function == nullptr);
}
PEAKGATE_ALIAS(cudaGetDriverEntryPointByVersion, cuGetProcAddress_v2);

PEAKGATE_CALL cuGetProcAddress(const char* name, void** function) {
  // Whoever asks this version for itself expects no more arguments than it has.
  if (std::string_view(name) == "cuGetProcAddress") {
    return answer(function, reinterpret_cast<void*>(&cuGetProcAddress));
  }
  cuGetProcAddress_v2(name, function, 0, 0, nullptr);
  return *function == nullptr ? kNotFound : kSuccess;
}

PEAKGATE_CALL cudaGetDriverEntryPoint(const char* name, void** function, std::uint64_t flags,
                                      int* lookup) {
  return cuGetProcAddress_v2(name, function, 0, flags, lookup);
}

}  // namespace peakgate::virtual_gpu
