// LibTorch's allocation events, declared here so that the probe needs none of its headers.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "probe/device/allocators.h"
#include "probe/device/device_memory.h"
#include "probe/hooks/heap_hooks.h"
#include "probe/hooks/next_symbol.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/libtorch.h"
#include "probe/sampler.h"
#include "probe/sync.h"

namespace c10 {

struct Device {  // NOLINT(misc-use-internal-linkage): its name is part of the hooks' names.
  std::int8_t type;
  std::int8_t index;
};

}  // namespace c10

namespace peakgate::probe {
namespace {

bool is_simulated(c10::Device device) {
  constexpr std::int8_t kPrivateUse1Type = 20;
  return device.type == kPrivateUse1Type && libtorch::has_simulated_device();
}

/// Host tensors are left out: they are reported only while a profiler runs, and counted anyway.
bool is_accelerator(c10::Device device) {
  constexpr std::int8_t kHipType = 6;
  constexpr std::int8_t kXpuType = 12;
  if (device.type == kHipType || device.type == kXpuType) {
    counters::header().accelerator =
        device.type == kHipType ? record::Accelerator::kHip : record::Accelerator::kXpu;
  } else if (device.type != libtorch::kCudaType) {
    return false;
  }
  return device_memory::has_slots(device.index);
}

/// `reserved` is missing before PyTorch 1.10. `function` is any of LibTorch's.
void on_device_event(c10::Device device, void* block, std::int64_t change,
                     std::optional<std::size_t> reserved, const void* function) {
  if (is_simulated(device)) {
    void* const address = ledger::in_space(ledger::Space::kDevice, block);
    if (change >= 0) {
      ledger::add(record::kSim, address, static_cast<std::size_t>(change));
    } else {
      ledger::remove(address);
    }
  } else if (is_accelerator(device)) {
    if (change >= 0) {
      allocators::note_report();
      device_memory::add_tensor(device.index, block, static_cast<std::size_t>(change));
    } else {
      device_memory::remove_tensor(block);
    }
    if (reserved) device_memory::confirm_reserved(device.index, *reserved);
  } else {
    return;
  }
  libtorch::note_tensor(function);
}

void on_device_refusal(c10::Device device, std::int64_t requested, std::size_t reserved) {
  const auto bytes = static_cast<std::size_t>(requested);
  if (is_simulated(device)) return sampler::log_refusal(record::kSim, bytes);
  if (!is_accelerator(device)) return;
  device_memory::confirm_reserved(device.index, reserved);  // It has just emptied its cache.
  device_memory::note_refusal(device.index, bytes);
}

}  // namespace
}  // namespace peakgate::probe

#pragma GCC visibility push(default)
// NOLINTBEGIN(misc-use-internal-linkage)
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
  auto* const release = next.get();
  ledger::remove(block);
  const InProbe in_probe;  // Or the hook on free() would search every table for it.
  release(block);
}

// The totals are unsigned since PyTorch 2.0, were signed from 1.10, and absent before.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PEAKGATE_HOOK_REPORTS(Total, mangled)                                                     \
  void reportMemoryUsageToProfiler(void* block, std::int64_t change, Total allocated,             \
                                   Total reserved, Device device) {                               \
    static constinit NextFunction<void(void*, std::int64_t, Total, Total, Device)> next(          \
        "_ZN3c1027reportMemoryUsageToProfilerEPvl" mangled "NS_6DeviceE", libtorch::kC10Library); \
    on_device_event(device, block, change, reserved, reinterpret_cast<void*>(next.get()));        \
    next.get()(block, change, allocated, reserved, device);                                       \
  }                                                                                               \
  void reportOutOfMemoryToProfiler(std::int64_t requested, Total allocated, Total reserved,       \
                                   Device device) {                                               \
    static constinit NextFunction<void(std::int64_t, Total, Total, Device)> next(                 \
        "_ZN3c1027reportOutOfMemoryToProfilerEl" mangled "NS_6DeviceE", libtorch::kC10Library);   \
    on_device_refusal(device, requested, reserved);                                               \
    next.get()(requested, allocated, reserved, device);                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

PEAKGATE_HOOK_REPORTS(std::size_t, "mm")
PEAKGATE_HOOK_REPORTS(std::int64_t, "ll")

void reportMemoryUsageToProfiler(void* block, std::int64_t change, Device device) {
  static constinit NextFunction<void(void*, std::int64_t, Device)> next(
      "_ZN3c1027reportMemoryUsageToProfilerEPvlNS_6DeviceE", libtorch::kC10Library);
  on_device_event(device, block, change, std::nullopt, reinterpret_cast<void*>(next.get()));
  next.get()(block, change, device);
}

namespace cuda {

/// LibTorch calls this as it starts CUDA, which is when the choice of allocator becomes final.
std::int8_t device_count_ensure_non_zero() {
  static constinit NextFunction<decltype(device_count_ensure_non_zero)> next(
      "_ZN3c104cuda28device_count_ensure_non_zeroEv", libtorch::kCudaLibrary);
  allocators::find();
  return next.get()();
}

}  // namespace cuda
}  // namespace c10
// NOLINTEND(misc-use-internal-linkage)
#pragma GCC visibility pop
