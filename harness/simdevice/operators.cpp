// The simulated device's kernels. Allocation and copying are its own; the CPU's do the rest.
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <torch/library.h>

#include <array>
#include <optional>
#include <tuple>

#include "simdevice/allocators.h"
#include "simdevice/host_aliases.h"

namespace peakgate::sim {
namespace {

constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> type,
                 std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> /*device*/,
                 std::optional<bool> /*pinned*/, std::optional<c10::MemoryFormat> format) {
  return at::detail::empty_generic(size, device_allocator(), kDeviceKeys,
                                   c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                         std::optional<c10::ScalarType> type, std::optional<c10::Layout> /*layout*/,
                         std::optional<c10::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, stride, device_allocator(), kDeviceKeys,
                                           c10::dtype_or_default(type));
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& target, bool /*non_blocking*/) {
  HostAliases aliases;
  aliases.to_host(target).copy_(aliases.to_host(source));
  return target;
}

/// Lets `module->to(device)` swap a parameter's storage for the device's.
bool has_compatible_shallow_copy_type(const at::Tensor& /*self*/, const at::Tensor& from) {
  return from.layout() == c10::kStrided;
}

// LibTorch sends a foreign backend's convolutions to these two, which have no CPU kernel.
at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight,
                       const std::optional<at::Tensor>& bias, c10::IntArrayRef stride,
                       c10::IntArrayRef padding, c10::IntArrayRef dilation, bool transposed,
                       c10::IntArrayRef output_padding, std::int64_t groups) {
  const ScratchScope scratch;
  HostAliases aliases;
  return aliases.to_device(at::convolution(aliases.to_host(input), aliases.to_host(weight),
                                           aliases.to_host(bias.value_or(at::Tensor())), stride,
                                           padding, dilation, transposed, output_padding, groups));
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward(
    const at::Tensor& output_gradient, const at::Tensor& input, const at::Tensor& weight,
    c10::IntArrayRef stride, c10::IntArrayRef padding, c10::IntArrayRef dilation, bool transposed,
    c10::IntArrayRef output_padding, std::int64_t groups, std::array<bool, 3> wanted) {
  const ScratchScope scratch;
  HostAliases aliases;
  const std::array bias_size{output_gradient.size(1)};
  const auto [of_input, of_weight, of_bias] =
      at::convolution_backward(aliases.to_host(output_gradient), aliases.to_host(input),
                               aliases.to_host(weight), c10::IntArrayRef(bias_size), stride,
                               padding, dilation, transposed, output_padding, groups, wanted);
  return {aliases.to_device(of_input), aliases.to_device(of_weight), aliases.to_device(of_bias)};
}

/// Replaces each tensor in `value`, alone or in a list.
template <typename Convert>
void convert_tensors(c10::IValue& value, Convert convert) {
  if (value.isTensor()) {
    value = convert(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (const c10::IValue& item = list.get(i); item.isTensor()) {
        list.set(i, convert(item.toTensor()));
      }
    }
    value = list;
  }
}

void run_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const ScratchScope scratch;
  HostAliases aliases;
  const auto first = static_cast<std::ptrdiff_t>(stack->size() - op.schema().arguments().size());
  for (auto value = stack->begin() + first; value != stack->end(); ++value) {
    if (value->isDevice()) *value = c10::Device(c10::DeviceType::CPU);
    convert_tensors(*value, [&](const at::Tensor& tensor) { return aliases.to_host(tensor); });
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  aliases.write_back();
  for (auto value = stack->begin() + first; value != stack->end(); ++value) {
    convert_tensors(*value, [&](const at::Tensor& tensor) { return aliases.to_device(tensor); });
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", &empty);
  library.impl("empty_strided", &empty_strided);
  library.impl("_copy_from", &copy_from);
  library.impl("_has_compatible_shallow_copy_type", &has_compatible_shallow_copy_type);
  library.impl("convolution_overrideable", &convolution);
  library.impl("convolution_backward_overrideable", &convolution_backward);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_cpu_kernel>());
}

}  // namespace peakgate::sim
