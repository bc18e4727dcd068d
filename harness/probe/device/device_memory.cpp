#include "probe/device/device_memory.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "probe/address_map.h"
#include "probe/device/allocators.h"
#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/libtorch.h"
#include "probe/sampler.h"
#include "probe/sites/native_frames.h"
#include "record/cuda_driver.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] int peakgate_values_block(void*, std::int64_t);

namespace peakgate::probe::device_memory {
namespace {

using ledger::in_space;
using ledger::Space;

struct Device {
  std::atomic<std::int64_t> seen = 0;    // Reserved, by the hooks on the driver.
  std::atomic<std::int64_t> unseen = 0;  // The rest of the allocator's total.
  std::atomic<std::int64_t> graph_segments = 0;
  std::atomic<std::int64_t> graph_tensors = 0;
  std::atomic<bool> is_expandable = false;
};

constinit std::array<Device, record::kMaxCudaDevices> devices{};
constinit std::atomic<int> open_captures = 0;
constinit AddressMap in_graphs;  // Tensors and segments, as the ledger knows them.

/// A virtual GPU must learn that a cached block has a new owner, and how far it reaches.
void tell_virtual_gpu(void* block, std::int64_t change) {
  if (peakgate_values_block != nullptr) peakgate_values_block(block, change);
}

void* key_of(std::uint64_t block, bool is_handle) {
  return in_space(is_handle ? Space::kHandle : Space::kDriver, address_at(block));
}

/// Workspaces and graphs ask the allocator by other ways than allocate(), so only the stack tells.
bool is_for_allocator() {
  if (allocators::is_allocating()) return true;
  const InProbe in_probe;
  std::array<void*, 48> returns;
  return std::ranges::any_of(std::span(returns).first(native_frames::capture(returns)),
                             [](const void* address) {
                               native_frames::Module module{};
                               return native_frames::locate(address, module) &&
                                      std::strstr(module.path, libtorch::kCudaLibrary) != nullptr;
                             });
}

void add_segment(const Request& request, void* key) {
  Device& device = devices[request.device];
  const auto bytes = static_cast<std::int64_t>(request.bytes);
  ledger::add(record::kFirstCudaReserved + request.device, key, request.bytes);
  device.seen += bytes;
  if (request.is_handle) device.is_expandable = true;
  if (open_captures.load() <= 0) return;
  in_graphs.put(number_of(key), 1);
  const auto most = shared(counters::header().most_in_graphs[request.device]);
  most = std::max(most.load(), device.graph_segments += bytes);
}

std::int64_t free_by_driver(int device) {
  const InProbe in_probe;
  void* driver = find_loaded_library(record::kCudaDriver);
  int current = -1;
  std::size_t free = 0;
  std::size_t total = 0;
  const bool has_answered =
      driver != nullptr && record::call_driver(driver, "cuCtxGetDevice", &current) == 0 &&
      current == device && record::call_driver(driver, "cuMemGetInfo_v2", &free, &total) == 0;
  return has_answered ? static_cast<std::int64_t>(free) : -1;
}

void log_refusal_on(int device, record::Slot slot, std::size_t bytes) {
  const Device& own = devices[device];
  sampler::log_refusal(
      slot, bytes,
      {.free = free_by_driver(device),
       .idle_in_graphs = std::max<std::int64_t>(0, own.graph_segments - own.graph_tensors),
       .is_expandable = own.is_expandable});
}

}  // namespace

bool has_slots(int device) {
  if (device < 0 || device >= record::kMaxCudaDevices) {
    counters::fail(ENODEV);
    return false;
  }
  libtorch::note_gpu(device);
  return true;
}

void add_tensor(int device, void* block, std::size_t bytes) {
  if (!has_slots(device)) return;
  const void* const key =
      ledger::add(record::kFirstCuda + device, in_space(Space::kDevice, block), bytes);
  tell_virtual_gpu(block, static_cast<std::int64_t>(bytes));
  if (open_captures.load(kRelaxed) <= 0) return;
  in_graphs.put(number_of(key), 1);
  devices[device].graph_tensors += static_cast<std::int64_t>(bytes);
}

void remove_tensor(void* block) {
  const void* const key = in_space(Space::kDevice, block);
  const Block tensor = ledger::take(key);
  if (!tensor) return;
  const auto bytes = static_cast<std::int64_t>(tensor.bytes);
  tell_virtual_gpu(block, -bytes);
  if (in_graphs.take(number_of(key)) != 0)
    devices[tensor.slot - record::kFirstCuda].graph_tensors -= bytes;
}

void confirm_reserved(int device, std::size_t bytes) {
  Device& own = devices[device];
  // Another thread's new segment may not be in the total yet.
  const std::int64_t unseen =
      std::max<std::int64_t>(0, static_cast<std::int64_t>(bytes) - own.seen.load(kRelaxed));
  if (own.unseen.load(kRelaxed) == unseen || thread_is_in_probe) return;
  own.unseen = unseen;
  void* const key = in_space(Space::kUnseen, address_at(std::uint64_t{64} * (device + 1)));
  ledger::remove(key);
  if (unseen > 0) ledger::add_without_site(record::kFirstCudaReserved + device, key, unseen);
}

void note_refusal(int device, std::size_t bytes) {
  allocators::note_refusal();
  counters::activate(record::kFirstCuda + device);
  log_refusal_on(device, record::kFirstCuda + device, bytes);
}

bool fits_limit(const Request& request) {
  const char* limit = std::getenv(record::kDeviceLimitVariable);
  if (limit == nullptr || request.device == kHost || !has_slots(request.device)) return true;
  const auto taken =
      static_cast<std::uint64_t>(lanes::level(record::kFirstCudaReserved + request.device) +
                                 lanes::level(record::kFirstCudaOther + request.device));
  return request.bytes <= Block::kMaxBytes &&
         taken + request.bytes <= std::strtoull(limit, nullptr, 10);
}

void note_granted(const Request& request, std::uint64_t block) {
  if (block == 0 || thread_is_in_probe) return;
  const KeepErrno keep_errno;
  shared(counters::header().sees_driver).store(true, kRelaxed);
  void* const key = key_of(block, request.is_handle);
  if (request.device == kHost) {
    ledger::add(allocators::is_allocating() ? record::kPinnedReserved : record::kPinned, key,
                request.bytes);
  } else if (!has_slots(request.device)) {
    return;
  } else if (!is_for_allocator()) {
    ledger::add(record::kFirstCudaOther + request.device, key, request.bytes);
  } else {
    add_segment(request, key);
    // With no cache, a workspace that came by another way than allocate() is a block of its own.
    if (allocators::is_silent() && !allocators::is_allocating() && !request.is_handle)
      add_tensor(request.device, address_at(block), request.bytes);
  }
}

void note_denied(const Request& request) {
  const KeepErrno keep_errno;
  if (request.device == kHost || !has_slots(request.device)) return allocators::note_refusal();
  if (!is_for_allocator()) {
    log_refusal_on(request.device, record::kFirstCudaOther + request.device, request.bytes);
  } else if (allocators::is_silent()) {  // The caching one first tries again, and then reports.
    note_refusal(request.device, request.bytes);
  }
}

void note_freed(std::uint64_t block, bool is_handle) {
  const KeepErrno keep_errno;
  const void* const key = key_of(block, is_handle);
  const Block segment = ledger::take(key);
  if (!segment || segment.slot < record::kFirstCudaReserved) return;
  Device& device = devices[segment.slot - record::kFirstCudaReserved];
  const auto bytes = static_cast<std::int64_t>(segment.bytes);
  device.seen -= bytes;
  if (in_graphs.take(number_of(key)) != 0) device.graph_segments -= bytes;
  if (!is_handle) remove_tensor(address_at(block));
}

void note_capture(bool begins) { open_captures += begins ? 1 : -1; }

}  // namespace peakgate::probe::device_memory
