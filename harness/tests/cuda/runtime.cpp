// A stand-in for the calls of the CUDA runtime that LibTorch's caching allocator, streams and
// events make. Device memory is host address space, which costs nothing until it is touched.
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <array>
#include <map>
#include <mutex>

#include "tests/cuda/stand_in_gpu.h"

namespace {

struct Segment {
  int device;
  std::size_t bytes;
};

struct Memory {
  std::mutex mutex;
  std::map<void*, Segment> segments;
  std::array<std::size_t, stand_in::kDevices> used{};
};

Memory& memory() {
  static auto* const instance = new Memory;
  return *instance;
}

thread_local int current_device = 0;

template <typename T, typename Value>
cudaError_t answer(T* place, Value value) {
  *place = value;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  const std::scoped_lock hold(memory().mutex);
  std::size_t& used = memory().used.at(current_device);
  if (bytes > stand_in::kMemory - used) return cudaErrorMemoryAllocation;
  *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
  if (*block == MAP_FAILED) return cudaErrorMemoryAllocation;
  memory().segments[*block] = {current_device, bytes};
  used += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* block) {
  const std::scoped_lock hold(memory().mutex);
  if (const auto segment = memory().segments.extract(block)) {
    munmap(block, segment.mapped().bytes);
    memory().used.at(segment.mapped().device) -= segment.mapped().bytes;
  }
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** block, std::size_t bytes, cudaStream_t) {
  return cudaMalloc(block, bytes);
}
cudaError_t cudaFreeAsync(void* block, cudaStream_t) { return cudaFree(block); }
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) { return answer(pool, nullptr); }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return answer(stream, nullptr);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::scoped_lock hold(memory().mutex);
  *free = stand_in::kMemory - memory().used.at(current_device);
  return answer(total, stand_in::kMemory);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {.totalGlobalMem = stand_in::kMemory};
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, stand_in::kDevices); }
cudaError_t cudaGetDevice(int* device) { return answer(device, current_device); }
cudaError_t cudaSetDevice(int device) { return answer(&current_device, device); }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return answer(event, nullptr);
}
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return answer(greatest, 0);
}

/// LibTorch looks up every driver function at once, and tries again at each call until it has them.
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* result) {
  *function = reinterpret_cast<void*>(+[] { return cudaErrorNotSupported; });
  return answer(result, cudaDriverEntryPointSuccess);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return answer(status, cudaStreamCaptureStatusNone);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
