#include "probe/watch/watch_pools.h"

#include <dlfcn.h>

#include <cstring>

#include "probe/ledger/counters.h"
#include "probe/libtorch.h"
#include "probe/sync.h"

namespace peakgate::probe::watch_pools {
namespace {

constexpr Slots kTensors = only(record::kHeap) - 1;
constexpr Slots kDevices = kTensors & ~only(record::kCpu) & ~only(record::kPinned);
constexpr Slots kCuda = kDevices & ~only(record::kSim);

bool is_ahead_of_libtorch() {
  if (shared(counters::header().used_tensors).load()) return true;
  const InProbe in_probe;
  Dl_info first{};
  Dl_info own{};
  return dladdr(dlsym(RTLD_DEFAULT, "_ZN3c109alloc_cpuEm"), &first) != 0 &&
         dladdr(&kTensors, &own) != 0 && first.dli_fbase == own.dli_fbase;
}

bool is_measured(record::Slot slot) {
  const record::Header& header = counters::header();
  if (slot == record::kHeap) return header.heap_is_hooked;
  if (slot == record::kCpu) return libtorch::is_loaded() && is_ahead_of_libtorch();
  return header.active().contains(slot);
}

std::optional<record::Slot> any_slot_named(const char* name) {
  for (record::Slot slot = 0; slot < record::kSlotCount; ++slot) {
    std::array<char, 24> known{};
    record::write_pool_name(slot, counters::header().accelerator, known.data(), known.size());
    if (std::strcmp(name, known.data()) == 0) return slot;
  }
  return std::nullopt;
}

}  // namespace

std::optional<record::Slot> slot_named(const char* name) {
  const std::optional<record::Slot> slot = any_slot_named(name);
  return slot && can_watch(*slot) ? slot : std::nullopt;
}

Slots named(const char* name, Problem& problem) {
  if (const auto slot = slot_named(name)) return only(*slot);
  std::snprintf(
      problem.data(), problem.size(), "%s '%.40s'%s; use cpu, heap, pinned, sim:0 or cuda:N",
      any_slot_named(name) ? "the pool" : "unknown pool", name,
      any_slot_named(name) ? " holds no tensors or heap, so only a baseline gates it" : "");
  return 0;
}

Slots in_groups(int groups) {
  const auto has = [&](detail::Pools group) { return (groups & static_cast<int>(group)) != 0; };
  return (has(detail::Pools::kTensors) ? kTensors : 0) |
         (has(detail::Pools::kHeap) ? only(record::kHeap) : 0);
}

Slots measured(Slots slots) {
  for (record::Slot slot = 0; can_watch(slot); ++slot) {
    if ((slots & only(slot)) != 0 && !is_measured(slot)) slots &= ~only(slot);
  }
  return slots;
}

const char* blind_spot_of(Slots slots) {
  if ((slots & kTensors) != 0 && libtorch::is_loaded() && !is_ahead_of_libtorch()) {
    return "the probe is behind LibTorch and sees no tensor; put peakgate::probe ahead of "
           "LibTorch in target_link_libraries";
  }
  if ((slots & kCuda) != 0 && shared(counters::header().cuda_does_not_report).load()) {
    return "CUDA's allocator is one that cannot be followed; use one of LibTorch's own";
  }
  if (measured(slots) != 0) return "";
  if ((slots & only(record::kHeap)) != 0) {
    return "another malloc is ahead of the probe's; build without the address sanitizer, and put "
           "peakgate::probe ahead of any allocator";
  }
  if ((slots & only(record::kCpu)) != 0) {
    return "there are no tensors to count, as no shared LibTorch (libc10.so) is loaded; other "
           "memory is in the pool heap";
  }
  return "the process has allocated nothing on that device; check its number, and that the tensors "
         "are on it";
}

}  // namespace peakgate::probe::watch_pools
