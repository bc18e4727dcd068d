// A library that takes GPU memory by itself, in each way that real ones do, and can serve PyTorch
// as a pluggable allocator.
#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

extern "C" int cudaMalloc(void** block, std::size_t bytes);
extern "C" int cudaFree(void* block);

namespace {

/// As a CUDA runtime that is linked in finds the driver.
template <typename... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  using Find = int(const char*, void**, int, std::uint64_t, int*);
  auto* find =
      reinterpret_cast<Find*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  find("cuGetProcAddress", reinterpret_cast<void**>(&find), 12'000, 0, nullptr);
  int (*function)(Arguments...) = nullptr;
  find(name, reinterpret_cast<void**>(&function), 12'000, 0, nullptr);
  return function(arguments...);
}

}  // namespace

extern "C" {

void* take_by_runtime(std::size_t bytes) {
  void* block = nullptr;
  cudaMalloc(&block, bytes);
  return block;
}

void* take_by_driver(std::size_t bytes) {
  void* block = nullptr;
  call_driver("cuMemAlloc", &block, bytes);
  return block;
}

void give_back(void* block) { cudaFree(block); }

/// Releases the handle at once, so that only the mapping keeps the memory.
void* take_by_mapping(std::size_t bytes) {
  const std::array<int, 8> on_first_device{1, 0, 1, 0};
  void* block = nullptr;
  void* handle = nullptr;
  call_driver("cuMemAddressReserve", &block, bytes);
  call_driver("cuMemCreate", &handle, bytes, on_first_device.data(), 0UL);
  call_driver("cuMemMap", block, bytes, 0UL, handle, 0UL);
  call_driver("cuMemRelease", handle);
  return block;
}

void unmap(void* block, std::size_t bytes) { call_driver("cuMemUnmap", block, bytes); }

void* allocate(std::size_t bytes) {
  if (void* block = take_by_runtime(bytes)) return block;
  throw std::bad_alloc();
}

/// Never gives a block back to the driver.
void* allocate_from_arena(std::size_t bytes) {
  static auto* next = static_cast<char*>(take_by_runtime(std::size_t{1} << 30));
  const std::size_t rounded = (bytes + 511) / 512 * 512;
  return (next += rounded) - rounded;
}

void release_nothing() {}
}
