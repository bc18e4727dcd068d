// A second preloaded library, used only under --device-limit: makes each GPU look that small.
// cudaMalloc fails as on a full card, so LibTorch empties its cache, retries and raises its own
// error. It is apart from the probe so that an ordinary run interposes nothing of CUDA's.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <mutex>

#include "probe/hooks/next_symbol.h"
#include "probe/ledger/block_table.h"
#include "probe/sync.h"
#include "record/layout.h"

namespace peakgate::probe {
namespace {

constexpr int kSuccess = 0;
constexpr int kOutOfMemory = 2;  // cudaErrorMemoryAllocation

constinit SpinLock lock;
constinit BlockTable blocks;
constinit std::array<std::uint64_t, 256> taken_by_device{};

template <typename Function>
Function* runtime_function(const char* name) {
  // LibTorch's own runtime first, in case the process has several.
  for (const char* library : {"libc10_cuda.so", "libcudart.so.13", "libcudart.so.12"}) {
    if (void* found = find_next_symbol(name, library)) return reinterpret_cast<Function*>(found);
  }
  return reinterpret_cast<Function*>(require_next_symbol(name, "libcudart.so.11.0"));
}

bool take(std::uint8_t device, std::uint64_t bytes) {
  const char* limit = std::getenv(record::kDeviceLimitVariable);
  const std::scoped_lock hold(lock);
  std::uint64_t& taken = taken_by_device[device];
  if (limit != nullptr &&
      (bytes > Block::kMaxBytes || taken + bytes > std::strtoull(limit, nullptr, 10))) {
    return false;
  }
  taken += bytes;
  return true;
}

}  // namespace
}  // namespace peakgate::probe

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

extern "C" [[gnu::visibility("default")]] int cudaMalloc(void** block, std::size_t bytes) {
  int current = 0;
  runtime_function<int(int*)>("cudaGetDevice")(&current);
  const auto device = static_cast<std::uint8_t>(current);
  if (!take(device, bytes)) return kOutOfMemory;
  const int error = runtime_function<decltype(cudaMalloc)>("cudaMalloc")(block, bytes);

  const std::scoped_lock hold(lock);
  if (error == kSuccess && *block != nullptr && blocks.reserve_one()) {
    blocks.insert(
        {.address = reinterpret_cast<std::uintptr_t>(*block), .slot = device, .bytes = bytes});
  } else {
    taken_by_device[device] -= bytes;
  }
  return error;
}

extern "C" [[gnu::visibility("default")]] int cudaFree(void* block) {
  {
    const std::scoped_lock hold(lock);
    const Block freed = blocks.erase(reinterpret_cast<std::uintptr_t>(block));
    taken_by_device[freed.slot] -= freed.bytes;
  }
  return runtime_function<decltype(cudaFree)>("cudaFree")(block);
}
