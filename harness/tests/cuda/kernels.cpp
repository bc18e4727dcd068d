// A stand-in for libtorch_cuda.so. CUDA tensors take their memory from the real caching allocator,
// and CPU kernels compute on copies of them, so the host's pools mean nothing under it.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/strides.h>

#include "tests/cuda/stand_in_gpu.h"

// libc10_cuda.so exports this for libtorch_cuda.so, in no header.
namespace c10::cuda::_internal {
void setHasPrimaryContext(bool (*function)(DeviceIndex));
}  // namespace c10::cuda::_internal

namespace at {
namespace {

struct CUDAHooks : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs /*arguments*/) {
    c10::cuda::_internal::setHasPrimaryContext([](DeviceIndex /*index*/) { return true; });
  }
  void init() const override {
    c10::cuda::CUDACachingAllocator::init(c10::cuda::device_count_ensure_non_zero());
  }
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
  [[nodiscard]] bool hasCUDA() const override { return true; }
  [[nodiscard]] bool hasPrimaryContext(DeviceIndex /*index*/) const override { return true; }
  [[nodiscard]] DeviceIndex deviceCount() const override { return stand_in::kDevices; }
  [[nodiscard]] const Generator& getDefaultGenerator(DeviceIndex /*index*/) const override {
    return detail::getDefaultCPUGenerator();
  }
};

REGISTER_CUDA_HOOKS(CUDAHooks);

Tensor empty_strided_on_gpu(IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> type,
                            std::optional<Layout> /*layout*/, std::optional<Device> device,
                            std::optional<bool> /*pinned*/) {
  globalContext().lazyInitDevice(kCUDA);
  const c10::cuda::OptionalCUDAGuard guard(device);
  return detail::empty_strided_generic(size, stride, c10::cuda::CUDACachingAllocator::get(),
                                       DispatchKeySet(DispatchKey::CUDA),
                                       c10::dtype_or_default(type));
}

Tensor empty_on_gpu(IntArrayRef size, std::optional<ScalarType> type, std::optional<Layout> layout,
                    std::optional<Device> device, std::optional<bool> pinned,
                    std::optional<MemoryFormat> /*format*/) {
  return empty_strided_on_gpu(size, c10::contiguous_strides(size), type, layout, device, pinned);
}

Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return for_blob(tensor.data_ptr(), tensor.sizes())
      .strides(tensor.strides())
      .options(tensor.options().device(kCPU))
      .target_device(kCPU)
      .make_tensor();
}

Tensor& copy(Tensor& target, const Tensor& source, bool /*non_blocking*/) {
  on_host(target).copy_(on_host(source));
  return target;
}

Tensor copy_back(const Tensor& source, const Tensor& target) { return target.copy_(source); }

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", &empty_on_gpu);
  library.impl("empty_strided", &empty_strided_on_gpu);
  library.impl("copy_", &copy);
  library.impl("_copy_from_and_resize", &copy_back);
  library.impl("as_strided", &native::as_strided_tensorimpl);
  library.impl("view", &native::view);
  library.impl("_reshape_alias", &native::_reshape_alias);
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_host>());
}

}  // namespace
}  // namespace at
