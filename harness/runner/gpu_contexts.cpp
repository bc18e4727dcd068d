#include "runner/gpu_contexts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "record/cuda_driver.h"
#include "record/reader.h"
#include "runner/record_folder.h"
#include "support/blocked_signals.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

using record::call_driver;

/// As nvmlProcessInfo_t.
struct Client {
  unsigned pid;
  std::uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

void* library() {
  static void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return nvml;
}

bool has_machines_ids() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/ns/pid", unknown) ==
         "pid:[4026531836]";  // The kernel's first.
}

std::optional<std::int64_t> drivers_figure(const record::GpuInfo& gpu, pid_t pid) {
  // It may start threads, which must not be given the runner's signals.
  static const bool has_started = [] {
    const BlockedSignals blocked;
    return call_driver(library(), "nvmlInit_v2") == 0;
  }();
  const auto part = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(gpu.uuid).subspan(first, count), ""));
  };
  const std::string uuid = fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2),
                                       part(8, 2), part(10, 6));
  void* device = nullptr;
  std::array<Client, 64> all{};
  auto count = static_cast<unsigned>(all.size());
  if (!has_started ||
      call_driver(library(), "nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) != 0 ||
      call_driver(library(), "nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                  all.data()) != 0)
    return std::nullopt;
  for (const Client& client : std::span(all).first(std::min<std::size_t>(count, all.size()))) {
    const bool is_ours = has_machines_ids() ? std::cmp_equal(client.pid, pid) : count == 1;
    if (is_ours && std::cmp_less_equal(client.bytes, gpu.memory))
      return static_cast<std::int64_t>(client.bytes);
  }
  return std::nullopt;
}

std::int64_t in_pools(const record::Header& header, int device) {
  return header.pools[record::kFirstCudaReserved + device].live.bytes +
         header.pools[record::kFirstCudaOther + device].live.bytes;
}

}  // namespace

void GpuContexts::look(const fs::path& records, const std::vector<pid_t>& alive) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_ || library() == nullptr) return;
  for (const fs::path& file : header_files_in(records)) {
    const auto pid = static_cast<pid_t>(std::strtol(file.filename().c_str(), nullptr, 10));
    if (std::ranges::count(alive, pid) == 0) continue;
    const std::optional<record::Header> header = record::read_header(file);
    if (!header || !header->sees_driver || header->steps == 0) continue;
    for (int i = 0; i < record::kMaxCudaDevices; ++i) {
      if (in_pools(*header, i) == 0) continue;
      const std::optional<std::int64_t> all = drivers_figure(header->gpus[i], pid);
      if (all && *all >= in_pools(*header, i))
        readings_[{pid, i}].push_back(*all - in_pools(*header, i));
    }
  }
  const auto taken = std::chrono::steady_clock::now() - now;
  next_look_ = now + std::chrono::milliseconds(250) + (taken * 20);
}

std::optional<std::int64_t> GpuContexts::of(pid_t pid, int device) const {
  const auto found = readings_.find({pid, device});
  if (found == readings_.end()) return std::nullopt;
  std::vector<std::int64_t> readings = found->second;
  std::ranges::sort(readings);
  return readings[readings.size() / 2];
}

}  // namespace peakgate
