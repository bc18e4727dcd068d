// LibTorch's allocation events, declared here so that the probe needs none of its headers.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "probe/heap_hooks.h"
#include "probe/ledger.h"
#include "probe/libtorch.h"
#include "probe/next_symbol.h"
#include "probe/refusal.h"
#include "probe/sync.h"

namespace c10 {

struct Device {  // NOLINT(misc-use-internal-linkage): its name is part of the hooks' names.
  std::int8_t type;
  std::int8_t index;
};

}  // namespace c10

namespace peakgate::probe {
namespace {

/// Host tensors are left out: they are reported only while a profiler runs, and counted anyway.
std::optional<record::Slot> slot_of(c10::Device device) {
  constexpr std::int8_t kCudaType = 1;
  constexpr std::int8_t kPrivateUse1Type = 20;
  if (device.type == kPrivateUse1Type && libtorch::has_simulated_device()) return record::kSim;
  if (device.type != kCudaType) return std::nullopt;
  if (device.index >= 0 && device.index < record::kMaxCudaDevices) {
    libtorch::note_gpu(device.index);
    return record::kFirstCuda + device.index;
  }
  ledger::fail(ENODEV);
  return std::nullopt;
}

// Device allocators report under their own lock, so nothing here may call back into LibTorch.
void count_device_event(record::Slot slot, void* block, std::int64_t change) {
  if (change >= 0) {
    ledger::add(slot, block, static_cast<std::size_t>(change));
  } else {
    ledger::remove(block);
  }
}

void set_reserved(record::Slot slot, std::size_t reserved) {
  if (slot == record::kSim) return;
  const auto level = static_cast<std::int64_t>(reserved);
  ledger::set_level(record::kFirstCudaReserved + (slot - record::kFirstCuda), level, level);
}

}  // namespace
}  // namespace peakgate::probe

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace c10 {

using namespace peakgate::probe;  // NOLINT(google-build-using-namespace)

void* alloc_cpu(std::size_t bytes) {
  static constinit NextFunction<decltype(alloc_cpu)> next("_ZN3c109alloc_cpuEm",
                                                          libtorch::kC10Library);
  auto* const allocate = next.get();
  tensor_being_allocated = bytes;
  void* block = allocate(bytes);
  tensor_being_allocated = 0;
  ledger::add(peakgate::record::kCpu, block, bytes);
  libtorch::note_tensor(reinterpret_cast<void*>(allocate));
  return block;
}

void free_cpu(void* block) {
  static constinit NextFunction<decltype(free_cpu)> next("_ZN3c108free_cpuEPv",
                                                         libtorch::kC10Library);
  ledger::remove(block);
  next.get()(block);
}

void reportMemoryUsageToProfiler(void* block, std::int64_t change, std::size_t allocated,
                                 std::size_t reserved, Device device) {
  static constinit NextFunction<decltype(reportMemoryUsageToProfiler)> next(
      "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", libtorch::kC10Library);
  if (const auto slot = slot_of(device)) {
    count_device_event(*slot, block, change);
    set_reserved(*slot, reserved);
    libtorch::note_tensor(reinterpret_cast<void*>(next.get()));
  }
  next.get()(block, change, allocated, reserved, device);
}

void reportOutOfMemoryToProfiler(std::int64_t requested, std::size_t allocated,
                                 std::size_t reserved, Device device) {
  static constinit NextFunction<decltype(reportOutOfMemoryToProfiler)> next(
      "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", libtorch::kC10Library);
  if (const auto slot = slot_of(device)) {
    set_reserved(*slot, reserved);  // It has just emptied its cache, to make room.
    log_refusal(*slot, static_cast<std::size_t>(requested));
  }
  next.get()(requested, allocated, reserved, device);
}

}  // namespace c10
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
#pragma GCC visibility pop
