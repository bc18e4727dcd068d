// The runtime's and the driver's calls that allocate, copy and set memory.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <map>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/locked.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

using memory::address_of;
using memory::pointer_to;

enum MemoryType : std::uint8_t { kUnregistered, kHost, kDevice };

/// The start of cudaPointerAttributes.
struct PointerAttributes {
  int type = kUnregistered;
  int device = -2;
  const void* on_device = nullptr;
  const void* on_host = nullptr;
};

PointerAttributes attributes_of(const void* pointer) {
  if (const auto block = memory::block_at(address_of(pointer))) {
    return {kDevice, block->device, pointer, nullptr};
  }
  if (memory::is_pinned(pointer)) return {kHost, current_device(), pointer, pointer};
  return {.on_host = pointer};
}

/// The start of CUmemAllocationProp.
struct AllocationProperties {
  int type;
  int handle_types;
  int location_type;
  int device;
};

/// What cuMemCreate makes. It lasts until it is released and no address maps it.
struct Physical {
  int device;
  std::size_t bytes;
  std::atomic<int> holds = 1;
};

void let_go(Physical* made) {
  if (--made->holds > 0) return;
  memory::give_back(made->device, made->bytes);
  delete made;
}

struct Mapped {
  std::map<Address, Physical*> by_start;
};

/// The default pool of a device. It keeps nothing back, so its reserved bytes are those in use.
struct Pool {
  std::atomic<std::uint64_t> used;
  std::atomic<std::uint64_t> peak;
};
std::array<Pool, 32> pools;

bool is_peak(int pool_attribute) { return pool_attribute == 6 || pool_attribute == 8; }
bool is_level(int pool_attribute) { return pool_attribute == 5 || pool_attribute == 7; }

template <typename T>
int set(void* to, T value, std::size_t count) {
  memory::fill(to, std::as_bytes(std::span(&value, 1)), count * sizeof value);
  return kSuccess;
}

}  // namespace

PEAKGATE_CALL cuMemAlloc_v2(void** block, std::size_t bytes) {
  if (bytes == 0) return answer(block, nullptr);
  *block = pointer_to(memory::allocate(current_device(), bytes));
  return *block == nullptr ? kOutOfMemory : kSuccess;
}

PEAKGATE_CALL cuMemFree_v2(void* block) {
  open_context(current_device());
  return block == nullptr || memory::release(address_of(block)) ? kSuccess : kInvalidValue;
}
PEAKGATE_ALIAS(cuMemAddressFree, cuMemFree_v2);

PEAKGATE_CALL cuMemAllocAsync(void** block, std::size_t bytes) {
  const int status = cuMemAlloc_v2(block, bytes);
  if (const auto made = memory::block_at(address_of(*block))) {
    Pool& pool = pools.at(made->device);
    pool.peak = std::max(pool.peak.load(), pool.used += made->requested);
  }
  return status;
}

PEAKGATE_CALL cuMemFreeAsync(void* block) {
  if (const auto made = memory::block_at(address_of(block))) {
    pools.at(made->device).used -= made->requested;
  }
  return cuMemFree_v2(block);
}

PEAKGATE_THROUGH_DRIVER(cudaMalloc, cuMemAlloc_v2)
PEAKGATE_THROUGH_DRIVER(cudaFree, cuMemFree_v2)
PEAKGATE_THROUGH_DRIVER(cudaMallocAsync, cuMemAllocAsync)
PEAKGATE_THROUGH_DRIVER(cudaFreeAsync, cuMemFreeAsync)

PEAKGATE_CALL cudaDeviceGetDefaultMemPool(Pool** pool, int device) {
  return is_device(device) ? answer(pool, &pools.at(device)) : kInvalidDevice;
}

PEAKGATE_CALL cudaMemPoolGetAttribute(Pool* pool, int attribute, std::uint64_t* value) {
  if (is_level(attribute)) return answer(value, pool->used.load());
  return is_peak(attribute) ? answer(value, pool->peak.load()) : kNotSupported;
}

PEAKGATE_CALL cudaMemPoolSetAttribute(Pool* pool, int attribute) {
  if (is_peak(attribute)) pool->peak = pool->used.load();
  return kSuccess;
}

/// A graph's own allocations are in the default pool's figures here.
PEAKGATE_CALL cudaDeviceGetGraphMemAttribute(int /*device*/, int /*attribute*/,
                                             std::uint64_t* value) {
  return answer(value, 0);
}

PEAKGATE_CALL cuMemGetAllocationGranularity(std::size_t* bytes) {
  return answer(bytes, memory::kPageBytes);
}

PEAKGATE_CALL cuMemAddressReserve(Address* start, std::size_t bytes) {
  *start = memory::reserve(current_device(), bytes);
  return *start == 0 ? kOutOfMemory : kSuccess;
}

PEAKGATE_CALL cuMemCreate(Physical** made, std::size_t bytes, const AllocationProperties* wanted) {
  if (!is_device(wanted->device)) return kInvalidDevice;
  if (!memory::take(wanted->device, bytes)) return kOutOfMemory;
  return answer(made, new Physical{wanted->device, bytes});
}

PEAKGATE_CALL cuMemRelease(Physical* made) {
  let_go(made);
  return kSuccess;
}

PEAKGATE_CALL cuMemMap(Address start, std::size_t /*bytes*/, std::size_t /*offset*/,
                       Physical* made) {
  const Locked<Mapped> mapped;
  if (!mapped->by_start.emplace(start, made).second) return kInvalidValue;
  ++made->holds;
  return kSuccess;
}

PEAKGATE_CALL cuMemUnmap(Address start, std::size_t bytes) {
  const Locked<Mapped> mapped;
  auto& all = mapped->by_start;
  for (auto at = all.lower_bound(start); at != all.end() && at->first < start + bytes;
       at = all.erase(at)) {
    let_go(at->second);
  }
  contents::forget(start, bytes);
  return kSuccess;
}

PEAKGATE_CALL cuMemGetAddressRange_v2(Address* start, std::size_t* bytes, Address inside) {
  const auto block = memory::block_at(inside);
  if (!block) return kNotFound;
  answer(start, block->start);
  return answer(bytes, block->bytes);
}

/// Page-locked memory is resident from the start.
PEAKGATE_CALL cuMemHostAlloc(void** block, std::size_t bytes) {
  if (bytes == 0) return answer(block, nullptr);
  *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                -1, 0);
  if (*block == MAP_FAILED) return kOutOfMemory;
  memory::pin(*block, bytes);
  return kSuccess;
}
PEAKGATE_ALIAS(cuMemAllocHost_v2, cuMemHostAlloc);
PEAKGATE_THROUGH_DRIVER(cudaHostAlloc, cuMemHostAlloc)
PEAKGATE_THROUGH_DRIVER(cudaMallocHost, cuMemAllocHost_v2)

PEAKGATE_CALL cuMemFreeHost(void* block) {
  if (block == nullptr) return kSuccess;
  return munmap(block, memory::unpin(block)) == 0 ? kSuccess : kInvalidValue;
}
PEAKGATE_THROUGH_DRIVER(cudaFreeHost, cuMemFreeHost)

PEAKGATE_CALL cuMemHostRegister_v2(void* start, std::size_t bytes) {
  memory::pin(start, bytes);
  return kSuccess;
}
PEAKGATE_THROUGH_DRIVER(cudaHostRegister, cuMemHostRegister_v2)

PEAKGATE_CALL cuMemHostUnregister(void* start) {
  return memory::unpin(start) > 0 ? kSuccess : kInvalidValue;
}
PEAKGATE_THROUGH_DRIVER(cudaHostUnregister, cuMemHostUnregister)

PEAKGATE_CALL cudaHostGetDevicePointer(void** on_device, void* on_host) {
  return memory::is_pinned(on_host) ? answer(on_device, on_host) : kInvalidValue;
}

PEAKGATE_CALL cudaPointerGetAttributes(PointerAttributes* attributes, const void* pointer) {
  return answer(attributes, attributes_of(pointer));
}

PEAKGATE_CALL cuPointerGetAttribute(void* value, int attribute, const void* pointer) {
  const PointerAttributes known = attributes_of(pointer);
  if (known.type == kUnregistered) return kInvalidValue;
  switch (attribute) {
    case 2:
      return answer(static_cast<int*>(value), known.type);
    case 3:
      return answer(static_cast<const void**>(value), known.on_device);
    case 4:
      return answer(static_cast<const void**>(value), known.on_host);
    case 9:
      return answer(static_cast<int*>(value), known.device);
    default:
      refuse("cuPointerGetAttribute");
  }
}

// The addresses tell the direction, and every stream is always idle, so the rest is not read.
PEAKGATE_CALL cudaMemcpy(void* to, const void* from, std::size_t bytes) {
  memory::copy(to, from, bytes);
  return kSuccess;
}
PEAKGATE_ALIAS(cudaMemcpyAsync, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpy, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyAsync, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyHtoD_v2, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyDtoH_v2, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyDtoD_v2, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyHtoDAsync_v2, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyDtoHAsync_v2, cudaMemcpy);
PEAKGATE_ALIAS(cuMemcpyDtoDAsync_v2, cudaMemcpy);

PEAKGATE_CALL cudaMemcpyPeer(void* to, int /*device*/, const void* from, int /*device*/,
                             std::size_t bytes) {
  return cudaMemcpy(to, from, bytes);
}
PEAKGATE_ALIAS(cudaMemcpyPeerAsync, cudaMemcpyPeer);

PEAKGATE_CALL cudaMemcpy2D(char* to, std::size_t to_pitch, const char* from, std::size_t from_pitch,
                           std::size_t width, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    memory::copy(to + (row * to_pitch), from + (row * from_pitch), width);
  }
  return kSuccess;
}
PEAKGATE_ALIAS(cudaMemcpy2DAsync, cudaMemcpy2D);

PEAKGATE_CALL cudaMemset(void* to, int value, std::size_t bytes) {
  return set(to, static_cast<std::uint8_t>(value), bytes);
}
PEAKGATE_ALIAS(cudaMemsetAsync, cudaMemset);
PEAKGATE_ALIAS(cuMemsetD8_v2, cudaMemset);
PEAKGATE_ALIAS(cuMemsetD8Async, cudaMemset);

PEAKGATE_CALL cuMemsetD32_v2(void* to, std::uint32_t value, std::size_t count) {
  return set(to, value, count);
}
PEAKGATE_ALIAS(cuMemsetD32Async, cuMemsetD32_v2);

}  // namespace peakgate::virtual_gpu
