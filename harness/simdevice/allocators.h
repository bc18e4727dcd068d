// LibTorch's view of the simulated device's memory.
#pragma once

#include <c10/core/Allocator.h>

namespace peakgate::sim {

c10::Allocator* device_allocator();

/// Installs the device's allocator, and a host allocator that obeys ScratchScope.
void install_allocators();

/// While it lives, the host tensors that this thread creates take scratch blocks of the device. A
/// CPU kernel that stands in for a device kernel thus leaves no trace in the host's pools.
class ScratchScope {
 public:
  ScratchScope();
  ~ScratchScope();
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;

 private:
  bool was_active_;
};

/// Makes a host storage's bytes the device's: with no copy if they are scratch, else by copying.
c10::DataPtr take_to_device(c10::DataPtr& host, std::size_t bytes);

}  // namespace peakgate::sim
