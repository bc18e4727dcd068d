// The runtime's and the driver's questions about devices, and their contexts.
#include <algorithm>
#include <cstring>
#include <span>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/machine.h"
#include "virtual_gpu/memory.h"

namespace peakgate::virtual_gpu {
namespace {

/// A field of cudaDeviceProp: its offsets in CUDA 12 and 13, and the attribute that it repeats.
struct Field {
  int offset_12;
  int offset_13;
  int attribute;
  bool is_size = false;  // Otherwise it is an int.
};

constexpr int kAbsent = -1;
constexpr auto kFields = std::to_array<Field>({
    {296, 296, 8, true},    // sharedMemPerBlock
    {304, 304, 12},         // regsPerBlock
    {308, 308, 10},         // warpSize
    {312, 312, 11, true},   // memPitch
    {320, 320, 1},          // maxThreadsPerBlock
    {324, 324, 2},          // maxThreadsDim[0]
    {328, 328, 3},          // maxThreadsDim[1]
    {332, 332, 4},          // maxThreadsDim[2]
    {336, 336, 5},          // maxGridSize[0]
    {340, 340, 6},          // maxGridSize[1]
    {344, 344, 7},          // maxGridSize[2]
    {348, kAbsent, 13},     // clockRate
    {352, 352, 9, true},    // totalConstMem
    {360, 360, 75},         // major
    {364, 364, 76},         // minor
    {368, 368, 14, true},   // textureAlignment
    {376, 376, 51, true},   // texturePitchAlignment
    {388, 384, 16},         // multiProcessorCount
    {400, 392, 19},         // canMapHostMemory
    {576, 560, 31},         // concurrentKernels
    {580, 564, 32},         // ECCEnabled
    {584, 568, 33},         // pciBusID
    {600, 584, 40},         // asyncEngineCount
    {604, 588, 41},         // unifiedAddressing
    {608, kAbsent, 36},     // memoryClockRate
    {612, 592, 37},         // memoryBusWidth
    {616, 596, 38},         // l2CacheSize
    {620, 600, 108},        // persistingL2CacheMaxSize
    {624, 604, 39},         // maxThreadsPerMultiProcessor
    {628, 608, 78},         // streamPrioritiesSupported
    {640, 624, 81, true},   // sharedMemPerMultiprocessor
    {648, 632, 82},         // regsPerMultiprocessor
    {652, 636, 83},         // managedMemory
    {676, 656, 89},         // concurrentManagedAccess
    {684, 664, 91},         // canUseHostPointerForRegisteredMem
    {688, 668, 95},         // cooperativeLaunch
    {696, 672, 97, true},   // sharedMemPerBlockOptin
    {712, 688, 106},        // maxBlocksPerMultiProcessor
    {720, 696, 111, true},  // reservedSharedMemPerBlock
    {728, 704, 99},         // hostRegisterSupported
    {744, 720, 115},        // memoryPoolsSupported
    {772, 748, 120},        // clusterLaunch
});

constexpr std::size_t kNameBytes = 256;  // The UUID follows.
constexpr std::size_t kMemoryOffset = 288;
constexpr std::size_t kBytes12 = 1032;
constexpr std::size_t kBytes13 = 1008;

int describe(std::span<char> properties, int device, int Field::* offset_of) {
  if (!is_device(device)) return kInvalidDevice;
  const int slot = visible_slots()[device];
  const auto put = [&](std::size_t offset, auto value) {
    std::memcpy(&properties[offset], &value, sizeof value);
  };
  std::ranges::fill(properties, 0);
  answer_text(properties.data(), kNameBytes, machine().name);
  put(kNameBytes, uuid_of(slot));
  put(kMemoryOffset, machine().memory);
  for (const Field& field : kFields) {
    if (field.*offset_of == kAbsent) continue;
    const int value = attribute_of(slot, field.attribute);
    field.is_size ? put(field.*offset_of, static_cast<std::size_t>(value))
                  : put(field.*offset_of, value);
  }
  return kSuccess;
}

// Each device has only its primary context, whose handle is the address of its entry here.
std::array<char, 32> contexts;
int device_of(Handle context) {
  return static_cast<int>(static_cast<char*>(context) - contexts.data());
}

thread_local std::array<int, 16> pushed_devices;
thread_local std::size_t pushed = 0;

}  // namespace

PEAKGATE_CALL cuInit(unsigned /*flags*/) { return visible_slots().empty() ? kNoDevice : kSuccess; }

PEAKGATE_CALL cudaDriverGetVersion(int* version) { return answer(version, kDriverVersion); }
PEAKGATE_ALIAS(cuDriverGetVersion, cudaDriverGetVersion);

PEAKGATE_CALL cudaGetDeviceCount(int* count) {
  answer(count, visible_slots().size());
  return cuInit(0);
}
PEAKGATE_ALIAS(cuDeviceGetCount, cudaGetDeviceCount);

PEAKGATE_CALL cudaGetDevice(int* device) { return answer(device, current_device()); }
PEAKGATE_ALIAS(cuCtxGetDevice, cudaGetDevice);

PEAKGATE_CALL cudaSetDevice(int device) {
  if (!is_device(device)) return kInvalidDevice;
  set_current_device(device);
  return kSuccess;
}

PEAKGATE_CALL cuDeviceGet(int* device, int ordinal) {
  return is_device(ordinal) ? answer(device, ordinal) : kInvalidDevice;
}

PEAKGATE_CALL cudaGetDeviceProperties_v2(char* properties, int device) {
  return describe({properties, kBytes12}, device, &Field::offset_12);
}

PEAKGATE_CALL cudaGetDeviceProperties(char* properties, int device) {
  return describe({properties, kBytes13}, device, &Field::offset_13);
}

PEAKGATE_CALL cudaDeviceGetAttribute(int* value, int attribute, int device) {
  if (!is_device(device)) return kInvalidDevice;
  return answer(value, attribute_of(visible_slots()[device], attribute));
}
PEAKGATE_ALIAS(cuDeviceGetAttribute, cudaDeviceGetAttribute);

PEAKGATE_CALL cuDeviceGetName(char* name, int room, int device) {
  return is_device(device) ? answer_text(name, room, machine().name) : kInvalidDevice;
}

PEAKGATE_CALL cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return is_device(device) ? answer(bytes, machine().memory) : kInvalidDevice;
}

PEAKGATE_CALL cuDeviceGetUuid(std::array<unsigned char, 16>* uuid, int device) {
  return is_device(device) ? answer(uuid, uuid_of(visible_slots()[device])) : kInvalidDevice;
}
PEAKGATE_ALIAS(cuDeviceGetUuid_v2, cuDeviceGetUuid);

PEAKGATE_CALL cudaDeviceGetPCIBusId(char* address, int room, int device) {
  if (!is_device(device)) return kInvalidDevice;
  return answer_text(address, room, pci_address_of(visible_slots()[device]));
}
PEAKGATE_ALIAS(cuDeviceGetPCIBusId, cudaDeviceGetPCIBusId);

PEAKGATE_CALL cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return answer(can, device != peer);
}
PEAKGATE_ALIAS(cuDeviceCanAccessPeer, cudaDeviceCanAccessPeer);

PEAKGATE_CALL cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  open_context(current_device());
  answer(free, memory::free_bytes(current_device()));
  return answer(total, machine().memory);
}
PEAKGATE_ALIAS(cuMemGetInfo_v2, cudaMemGetInfo);

PEAKGATE_CALL cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  if (!is_device(device)) return kInvalidDevice;
  answer(flags, 0);
  return answer(is_active, has_context(device));
}

PEAKGATE_CALL cuDevicePrimaryCtxRetain(Handle* context, int device) {
  if (!is_device(device)) return kInvalidDevice;
  open_context(device);
  return answer(context, &contexts.at(device));
}

PEAKGATE_CALL cuCtxGetCurrent(Handle* context) {
  const int device = current_device();
  return answer(context, has_context(device) ? &contexts.at(device) : nullptr);
}

PEAKGATE_CALL cuCtxSetCurrent(Handle context) {
  return context == nullptr ? kSuccess : cudaSetDevice(device_of(context));
}

PEAKGATE_CALL cuCtxPushCurrent_v2(Handle context) {
  if (pushed == pushed_devices.size()) return kInvalidValue;
  pushed_devices.at(pushed++) = current_device();
  return cuCtxSetCurrent(context);
}

PEAKGATE_CALL cuCtxPopCurrent_v2(Handle* context) {
  cuCtxGetCurrent(context);
  return pushed == 0 ? kSuccess : cudaSetDevice(pushed_devices.at(--pushed));
}

/// Triton asks for the size of the buffer for printf, and sets it if it is too small.
PEAKGATE_CALL cuCtxGetLimit(std::size_t* value, int /*limit*/) { return answer(value, 0); }
PEAKGATE_ALIAS(cudaDeviceGetLimit, cuCtxGetLimit);

}  // namespace peakgate::virtual_gpu
