#include "runner/virtual_gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "analysis/sentences.h"
#include "record/virtual_gpu.h"
#include "runner/origins.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

std::string encode(const VirtualGpu& gpu) {
  std::string attributes;
  for (const auto& [number, value] : gpu.card.attributes) {
    attributes += fmt::format("{}={},", number, value);
  }
  return fmt::format("{} {} {} {} {}", gpu.count, gpu.card.memory, gpu.card.context, attributes,
                     gpu.card.name);
}

template <typename T>
void add_once(std::vector<T>& all, const T& one) {
  if (std::ranges::find(all, one) == all.end()) all.push_back(one);
}

/// Names the frame that a site with the same stack would have.
void add_made_up(VirtualRun& run, Origins& origins, std::istream& fields) {
  const auto read = [&](std::string& field) { return !std::getline(fields, field, '\t').fail(); };
  std::string what;
  read(what);
  std::vector<Origins::Call*> calls;
  for (std::string file, place; read(file) && read(place);) {
    std::string function;
    read(function);
    calls.push_back(origins.call_at(
        {file, std::strtoull(place.c_str(), nullptr, 10), function, function.empty()}));
  }
  const Frame frame = calls.empty() ? Frame{} : origins.origin_of(std::move(calls))->place;
  add_once(run.made_up,
           {frame.file.empty() ? frame.module : frame.file, frame.line, printable(what)});
}

}  // namespace

void prepare_virtual_gpu(Launch& launch, const VirtualGpu& gpu, const fs::path& library,
                         const fs::path& folder) {
  // Whoever opens the driver by one of these names gets the stand-in, also where there is a driver.
  const fs::path drivers = folder / "drivers";
  create_directories(drivers);
  for (const char* name : {"libcuda.so", "libcuda.so.1", "libnvidia-ml.so", "libnvidia-ml.so.1"}) {
    create_symlink(library, drivers / name);
  }
  launch.put_first("LD_LIBRARY_PATH", drivers);
  auto& environment = launch.environment;
  environment["TRITON_LIBCUDA_PATH"] = drivers;
  environment[record::kVirtualGpuVariable] = encode(gpu);
  environment[record::kVirtualFolderVariable] = folder;
  // The caller's choice is among the machine's own GPUs; a suite's is kept.
  environment.emplace("CUDA_VISIBLE_DEVICES", std::nullopt);
  // A warm cache skips autotuning and its tensors, and a real run must not get our timings'
  // choices.
  environment["TORCHINDUCTOR_CACHE_DIR"] = folder / "inductor";
  environment["TRITON_CACHE_DIR"] = folder / "triton";
  environment["PYTORCH_KERNEL_CACHE_PATH"] = folder;
  // Otherwise a collective's tensors live until a watchdog thread next wakes, which is chance.
  environment["TORCH_NCCL_BLOCKING_WAIT"] = "1";
}

void read_virtual_report(Measurement& measurement, const VirtualGpu& gpu, const fs::path& folder,
                         const fs::path& program_folder) {
  VirtualRun& run = measurement.virtual_run.emplace(VirtualRun{.gpu = gpu});
  Origins origins(program_folder);
  std::ifstream report(folder / record::kVirtualReportName);
  for (std::string line; std::getline(report, line);) {
    std::istringstream fields(line);
    const auto next = [&] {
      std::string field;
      std::getline(fields, field, '\t');
      return printable(field);
    };
    const std::string key = next();
    if (key == record::kRefusedKey && run.refused_call.empty()) run.refused_call = next();
    if (key == record::kMissingKey) add_once(run.missing, next());
    if (key == record::kCpuBuildKey) run.has_cpu_build = true;
    if (key == record::kMadeUpKey) add_made_up(run, origins, fields);
  }
  if (run.refused_call.empty()) return;
  measurement.outcome = Outcome::kFailed;
  measurement.reason = say::kNoStandIn(run.refused_call);
}

}  // namespace peakgate
