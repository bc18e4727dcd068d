// Registers the simulated device as LibTorch's PrivateUse1 backend.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "peakgate/sim_device.h"
#include "simdevice/allocators.h"
#include "simdevice/memory.h"

namespace peakgate::sim {
namespace {

constexpr c10::DeviceType kType = c10::DeviceType::PrivateUse1;

/// One device with one stream. The stock no-op guard says index -1, which crashes backward.
class Guard final : public c10::impl::NoOpDeviceGuardImpl<kType> {
 public:
  [[nodiscard]] c10::Device getDevice() const override { return {kType, 0}; }
  [[nodiscard]] c10::Device exchangeDevice(c10::Device /*device*/) const override {
    return getDevice();
  }
  [[nodiscard]] c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, getDevice());
  }
  [[nodiscard]] c10::Stream getDefaultStream(c10::Device device) const override {
    return getStream(device);
  }
  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return getStream(stream.device());
  }
  // Kernels have finished when they return, so events have nothing to wait for.
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return true; }
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  [[nodiscard]] const at::Generator& getDefaultGenerator(
      c10::DeviceIndex /*index*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
};

// At load, not in device(): the autograd engine counts the devices once, at its first use.
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard)

}  // namespace

c10::Device device() {
  [[maybe_unused]] static const Hooks* const hooks = [] {
    c10::register_privateuse1_backend("sim");
    install_allocators();
    auto* registered = new Hooks;
    at::RegisterPrivateUse1HooksInterface(registered);
    return registered;
  }();
  return {kType, 0};
}

std::int64_t allocated_bytes() { return DeviceMemory::instance().allocated_bytes(); }

std::int64_t peak_bytes() { return DeviceMemory::instance().peak_bytes(); }

void reset_peak() { DeviceMemory::instance().reset_peak(); }

void set_capacity(std::int64_t bytes) { DeviceMemory::instance().set_capacity(bytes); }

}  // namespace peakgate::sim
