#include "simdevice/host_aliases.h"

#include <c10/core/CPUAllocator.h>

#include "simdevice/allocators.h"

namespace peakgate::sim {
namespace {

void copy_geometry(const at::Tensor& source, const at::Tensor& target) {
  target.unsafeGetTensorImpl()->set_sizes_and_strides(source.sizes(), source.strides(),
                                                      source.storage_offset());
}

at::Tensor view_like(const at::Tensor& model, c10::Storage storage, c10::DispatchKey backend) {
  at::Tensor view = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(backend), model.dtype());
  copy_geometry(model, view);
  view._set_conj(model.is_conj());
  view._set_neg(model.is_neg());
  return view;
}

c10::Storage resizable_storage(std::size_t bytes, c10::DataPtr data, c10::Allocator* allocator) {
  return {c10::Storage::use_byte_size_t(), bytes, std::move(data), allocator, /*resizable=*/true};
}

}  // namespace

at::Tensor HostAliases::to_host(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone()) return tensor;
  for (const auto& [device, host] : tensors_) {
    if (device.is_same(tensor)) return host;
  }
  at::Tensor alias = view_like(tensor, host_storage(tensor.storage()), c10::DispatchKey::CPU);
  tensors_.push_back({tensor, alias});
  return alias;
}

void HostAliases::write_back() {
  for (const auto& [device, host] : storages_) {
    if (host.data() == device.data()) continue;
    device.set_data_ptr_noswap(take_to_device(host.mutable_data_ptr(), host.nbytes()));
    device.set_nbytes(host.nbytes());
  }
  for (const auto& [device, host] : tensors_) {
    const c10::Storage storage = device_storage(host.storage());
    if (!storage.is_alias_of(device.storage())) {
      device.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
    }
    if (host.sizes() != device.sizes() || host.strides() != device.strides() ||
        host.storage_offset() != device.storage_offset()) {
      copy_geometry(host, device);
    }
  }
}

at::Tensor HostAliases::to_device(const at::Tensor& result) {
  if (!result.defined() || !result.is_cpu()) return result;
  for (const auto& [device, host] : tensors_) {
    if (host.is_same(result)) return device;
  }
  TORCH_CHECK(result.layout() == c10::kStrided, "the simulated device has only strided tensors");
  return view_like(result, device_storage(result.storage()), c10::DispatchKey::PrivateUse1);
}

c10::Storage HostAliases::host_storage(const c10::Storage& device) {
  for (const auto& pair : storages_) {
    if (pair.device.is_alias_of(device)) return pair.host;
  }
  c10::Storage alias = resizable_storage(
      device.nbytes(), {device.mutable_data(), c10::DeviceType::CPU}, c10::GetCPUAllocator());
  storages_.push_back({device, alias});
  return alias;
}

c10::Storage HostAliases::device_storage(const c10::Storage& host) {
  for (const auto& pair : storages_) {
    if (pair.host.is_alias_of(host)) return pair.device;
  }
  c10::Storage adopted = resizable_storage(
      host.nbytes(), take_to_device(host.mutable_data_ptr(), host.nbytes()), device_allocator());
  storages_.push_back({adopted, host});
  return adopted;
}

}  // namespace peakgate::sim
