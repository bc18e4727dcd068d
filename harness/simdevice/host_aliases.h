#pragma once

#include <ATen/core/Tensor.h>

#include <utility>
#include <vector>

namespace peakgate::sim {

/// Lets one call of a CPU kernel work on device tensors in place, since their memory is the host's.
/// Nothing is staged or copied, so views, in-place operators and `out=` behave as on the CPU.
class HostAliases {
 public:
  /// A host tensor over the same bytes. Any other tensor is returned as it is.
  at::Tensor to_host(const at::Tensor& tensor);

  /// After the kernel: passes on to the device tensors any resizing of their aliases.
  void write_back();

  /// The device tensor for a kernel's result: an argument, a view of one, or a new tensor.
  at::Tensor to_device(const at::Tensor& result);

 private:
  template <typename T>
  struct Pair {
    T device;
    T host;
  };

  c10::Storage host_storage(const c10::Storage& device);
  c10::Storage device_storage(const c10::Storage& host);

  std::vector<Pair<c10::Storage>> storages_;
  std::vector<Pair<at::Tensor>> tensors_;
};

}  // namespace peakgate::sim
