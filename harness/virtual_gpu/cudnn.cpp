#include "virtual_gpu/cudnn.h"

#include <dlfcn.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "virtual_gpu/machine.h"

namespace peakgate::virtual_gpu::cudnn {
namespace {

constexpr int kDevicePropertiesDescriptor = 38;
constexpr int kAsJson = 2702;
constexpr int kTypeChar = 24;

std::string card_as_json() {
  const auto attribute = [](int number) { return std::to_string(attribute_of(0, number)); };
  const auto three_from = [&](int number) {
    return "[" + attribute(number) + "," + attribute(number + 1) + "," + attribute(number + 2) +
           "]";
  };
  std::string name = machine().name;
  std::erase_if(name, [](char c) { return c == '"' || c == '\\'; });
  const std::initializer_list<std::pair<const char*, std::string>> fields = {
      {"driverVer", std::to_string(kDriverVersion)},
      {"deviceVer", std::to_string(architecture() * 10)},
      {"multiProcessorCount", attribute(kMultiprocessors)},
      {"warpSize", attribute(10)},
      {"maxSharedMemoryPerBlock", attribute(kSharedPerBlock)},
      {"maxSharedMemoryPerBlockOptin", attribute(97)},
      {"reservedSharedMemoryPerBlock", attribute(kReservedSharedPerBlock)},
      {"maxRegistersPerSM", attribute(82)},
      {"maxCtasPerSM", attribute(kBlocksPerMultiprocessor)},
      {"maxThreadsPerBlock", attribute(kThreadsPerBlock)},
      {"maxThreadsPerSM", attribute(kThreadsPerMultiprocessor)},
      {"regsPerBlock", attribute(12)},
      {"maxBlockSize", three_from(2)},
      {"maxGridSize", three_from(5)},
      {"pciDeviceId", attribute(34)},
      {"isTccDriver", attribute(35)},
      {"supportCoopLaunch", attribute(95)},
      {"smClockRateKHz", attribute(13)},
      {"memClockRateKHz", attribute(36)},
      {"l2CacheSize", attribute(38)},
      {"deviceName", '"' + name + '"'},
      {"totalGlobalMem", std::to_string(machine().memory)},
      {"cudaDeviceId", "0"}};
  std::string text;
  for (const auto& [key, value] : fields) {
    text += (text.empty() ? "{\"" : ",\"") + std::string(key) + "\":" + value;
  }
  return text + "}";
}

Handle describe_card() {
  const std::string json = card_as_json();
  Handle made = nullptr;
  const bool is_made =
      call("cudnnBackendCreateDescriptor", kDevicePropertiesDescriptor, &made) == kSuccess &&
      call("cudnnBackendSetAttribute", made, kAsJson, kTypeChar, std::ssize(json), json.c_str()) ==
          kSuccess &&
      call("cudnnBackendFinalize", made) == kSuccess;
  return is_made ? made : nullptr;
}

}  // namespace

void* real_function(const char* name) {
  // By its handle, since Python loads libraries where RTLD_NEXT does not look.
  static void* const library = dlopen("libcudnn.so.9", RTLD_LAZY | RTLD_NOLOAD);
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) refuse(std::string(name) + " without cuDNN 9");
  return function;
}

Handle card() {
  static void* const described = describe_card();
  return described;
}

}  // namespace peakgate::virtual_gpu::cudnn
