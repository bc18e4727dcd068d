#include "simdevice/allocators.h"

#include <c10/core/CPUAllocator.h>

#include <cstring>
#include <utility>

#include "simdevice/memory.h"

namespace peakgate::sim {
namespace {

thread_local bool scratch_is_active = false;

void release_device_block(void* block) { DeviceMemory::instance().release(block); }

c10::DataPtr device_block(std::size_t bytes, DeviceMemory::Use use, c10::Device device) {
  void* block = bytes == 0 ? nullptr : DeviceMemory::instance().allocate(bytes, use);
  return {block, block, release_device_block, device};
}

class DeviceAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    return device_block(bytes, DeviceMemory::Use::kTensor, {c10::DeviceType::PrivateUse1, 0});
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return release_device_block; }
  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
};

class HostAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (scratch_is_active) return device_block(bytes, DeviceMemory::Use::kScratch, c10::kCPU);
    return c10::GetDefaultCPUAllocator()->allocate(bytes);
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override {
    return [](void* block) {
      if (!DeviceMemory::instance().release(block)) {
        c10::GetDefaultCPUAllocator()->raw_deallocate(block);
      }
    };
  }
  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
};

}  // namespace

c10::Allocator* device_allocator() {
  static auto* const allocator = new DeviceAllocator;
  return allocator;
}

void install_allocators() {
  static auto* const host_allocator = new HostAllocator;
  c10::SetAllocator(c10::DeviceType::PrivateUse1, device_allocator());
  c10::SetCPUAllocator(host_allocator);
}

ScratchScope::ScratchScope() : was_active_(std::exchange(scratch_is_active, true)) {}

ScratchScope::~ScratchScope() { scratch_is_active = was_active_; }

c10::DataPtr take_to_device(c10::DataPtr& host, std::size_t bytes) {
  if (!host || host.get_deleter() != release_device_block) {
    c10::DataPtr copy = device_allocator()->allocate(bytes);
    if (bytes != 0) std::memcpy(copy.mutable_get(), host.get(), bytes);
    return copy;
  }
  DeviceMemory::instance().charge(host.get());
  void* block = host.release_context();
  return {block, block, release_device_block, {c10::DeviceType::PrivateUse1, 0}};
}

}  // namespace peakgate::sim
