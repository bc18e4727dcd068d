#include "cli/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "analysis/pools.h"
#include "runner/gpus.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

std::optional<std::size_t> cuda_index(std::string_view name) {
  if (name == "cuda") return 0;
  if (!name.starts_with("cuda:")) return std::nullopt;
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(name.begin() + name.find(':') + 1, name.end(), index);
  return error == std::errc() && end == name.end() ? std::optional(index) : std::nullopt;
}

Device cuda_device(std::size_t index, const Gpu& gpu) {
  const std::string name = fmt::format("cuda:{}", index);
  return {.name = name, .pool = name, .baseline_key = baseline_key_of(gpu)};
}

Device named_device(const std::string& name, bool with_cuda) {
  if (name == "cpu") return {.name = name, .baseline_key = name};
  if (name == "sim") return {.name = name, .pool = kSimPool, .baseline_key = name};
  const std::optional<std::size_t> index = cuda_index(name);
  if (!index) throw InputError(unknown_name("device", name, {"cpu", "sim", "cuda", "cuda:N"}));

  const GpuList found = list_gpus();
  if (*index >= found.gpus.size()) {
    throw InputError(fmt::format(
        "device '{}' is not there: {}; {}", name,
        found.gpus.empty() ? found.problem
                           : "CUDA shows " + count_of(std::ssize(found.gpus), "device"),
        found.gpus.empty() ? "`--virtual-gpu h100` gives a virtual one"
                           : fmt::format("valid here: cuda:0 to cuda:{}", found.gpus.size() - 1)));
  }
  if (!with_cuda) {
    throw InputError(fmt::format(
        "device '{}' needs scenarios built against a CUDA LibTorch; see docs/gpu.md", name));
  }
  return cuda_device(*index, found.gpus[*index]);
}

}  // namespace

std::vector<Device> select_devices(const std::vector<std::string>& names, bool with_cuda) {
  std::vector<Device> devices;
  for (const std::string& name : names.empty() ? std::vector<std::string>{"cpu", "sim"} : names) {
    const Device device = named_device(name, with_cuda);
    if (std::ranges::count(devices, device.name, &Device::name) == 0) devices.push_back(device);
  }
  if (names.empty() && with_cuda) {
    const std::vector<Gpu> gpus = list_gpus().gpus;
    if (!gpus.empty()) devices.push_back(cuda_device(0, gpus.front()));
  }
  return devices;
}

std::vector<Device> select_devices(const std::vector<std::string>& names, const ChosenGpu& chosen) {
  std::vector<Device> devices;
  for (const std::string& name : names.empty() ? std::vector<std::string>{"cuda"} : names) {
    const std::optional<std::size_t> index = cuda_index(name);
    if (!index) {
      throw InputError(fmt::format(
          "--device {} does not go with a virtual GPU ({}), which is cuda; drop it, or give "
          "--virtual-gpu none",
          printable(name), chosen.place));
    }
    if (std::cmp_greater_equal(*index, chosen.gpu.count)) {
      throw InputError(fmt::format("device '{}' is not there: the run has {}; see --gpu-count",
                                   name, count_of(chosen.gpu.count, "virtual GPU")));
    }
    const std::string pool = cuda_pool(*index);
    if (std::ranges::count(devices, pool, &Device::name) == 0)
      devices.push_back({.name = pool, .pool = pool, .baseline_key = chosen.baseline_key});
  }
  return devices;
}

std::string baseline_key_of(const Gpu& gpu) {
  // No driver's name for its card may lead into a virtual GPU's folder.
  if (gpu.model.starts_with("virtual")) return "cuda-" + gpu.model;
  return gpu.model.empty() ? "cuda" : gpu.model;
}

}  // namespace peakgate
