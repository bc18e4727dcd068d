// NVML, by which PyTorch and others count GPUs without starting CUDA. It sees every slot.
#include <algorithm>
#include <array>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

constexpr int kNvmlInvalidArgument = 2;
constexpr int kNvmlNotSupported = 3;

std::array<char, 32> devices;  // A handle is the address of its slot's entry.
int slot_of(const char* device) { return static_cast<int>(device - devices.data()); }

template <typename Matches>
int find_device(char** device, Matches matches) {
  for (int slot = 0; slot < machine().count; ++slot) {
    if (matches(slot)) return answer(device, &devices.at(slot));
  }
  return kNvmlInvalidArgument;
}

/// Only this process's use is known.
std::uint64_t free_bytes(int slot) {
  const auto& slots = visible_slots();
  const auto device = static_cast<int>(std::ranges::find(slots, slot) - slots.begin());
  return is_device(device) && has_context(device) ? memory::free_bytes(device) : machine().memory;
}

}  // namespace

PEAKGATE_CALL nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, machine().count); }

PEAKGATE_CALL nvmlDeviceGetHandleByIndex_v2(int index, char** device) {
  return find_device(device, [&](int slot) { return slot == index; });
}

PEAKGATE_CALL nvmlDeviceGetHandleByUUID(const char* uuid, char** device) {
  return find_device(device, [&](int slot) { return uuid_text_of(slot) == uuid; });
}

/// The domain comes with four digits or with eight.
PEAKGATE_CALL nvmlDeviceGetHandleByPciBusId_v2(const char* address, char** device) {
  return find_device(
      device, [&](int slot) { return std::string_view(address).ends_with(pci_address_of(slot)); });
}

PEAKGATE_CALL nvmlDeviceGetIndex(char* device, unsigned* index) {
  return answer(index, slot_of(device));
}

PEAKGATE_CALL nvmlDeviceGetUUID(char* device, char* text, unsigned room) {
  return answer_text(text, room, uuid_text_of(slot_of(device)));
}

PEAKGATE_CALL nvmlDeviceGetName(char* /*device*/, char* text, unsigned room) {
  return answer_text(text, room, machine().name);
}

PEAKGATE_CALL nvmlDeviceGetCudaComputeCapability(char* /*device*/, int* major, int* minor) {
  answer(major, machine().attributes[kMajor]);
  return answer(minor, machine().attributes[kMinor]);
}

PEAKGATE_CALL nvmlDeviceGetMemoryInfo(char* device, std::array<std::uint64_t, 3>* bytes) {
  const std::uint64_t free = free_bytes(slot_of(device));
  return answer(bytes, std::array{machine().memory, free, machine().memory - free});
}

/// After a version: the total, what the driver reserves, the free and the used.
PEAKGATE_CALL nvmlDeviceGetMemoryInfo_v2(char* device, std::array<std::uint64_t, 5>* bytes) {
  const std::uint64_t free = free_bytes(slot_of(device));
  *bytes = {(*bytes)[0], machine().memory, 0, free, machine().memory - free};
  return kSuccess;
}

PEAKGATE_CALL nvmlDeviceGetComputeRunningProcesses(char* /*device*/, unsigned* count) {
  return answer(count, 0);
}
PEAKGATE_ALIAS(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses);
PEAKGATE_ALIAS(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses);

/// Scripts log these, and would stop on an error. The card is idle and cold.
PEAKGATE_CALL nvmlDeviceGetUtilizationRates(char* /*device*/, std::array<unsigned, 2>* rates) {
  return answer(rates, std::array<unsigned, 2>{});
}

PEAKGATE_CALL nvmlDeviceGetPowerUsage(char* /*device*/, unsigned* power) {
  return answer(power, 0);
}

PEAKGATE_CALL nvmlDeviceGetTemperature(char* /*device*/, int /*sensor*/, unsigned* degrees) {
  return answer(degrees, 0);
}

/// The state is left as "not supported", which is 0 in a structure that the caller has cleared.
PEAKGATE_CALL nvmlDeviceGetGpuFabricInfoV() { return kSuccess; }

PEAKGATE_CALL nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return answer(version, kDriverVersion);
}
PEAKGATE_ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);

/// The first release of the driver for that version of CUDA.
PEAKGATE_CALL nvmlSystemGetDriverVersion(char* text, unsigned room) {
  return answer_text(text, room, "595.0.0");
}

extern "C" [[gnu::visibility("default")]] const char* nvmlErrorString(int status) {
  return status == kNvmlNotSupported ? "Not Supported" : "an error of the virtual GPU";
}

}  // namespace peakgate::virtual_gpu
