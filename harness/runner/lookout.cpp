#include "runner/lookout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "record/cuda_driver.h"
#include "record/proc_file.h"
#include "record/reader.h"
#include "runner/process_tree.h"
#include "runner/record_folder.h"
#include "support/blocked_signals.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;
using record::call_driver;

bool has_libtorch_and_no_probe(pid_t pid) {
  constexpr const char* kProbe = "libpeakgate_probe";
  // The environment is much the shorter of the two.
  if (proc_text(pid, "environ").find(kProbe) != std::string::npos) return false;
  const std::string maps = proc_text(pid, "maps");
  return maps.find("/libc10.so") != std::string::npos && maps.find(kProbe) == std::string::npos;
}

/// As nvmlProcessInfo_t.
struct Client {
  unsigned pid;
  std::uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

void* nvml() {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return library;
}

bool has_machines_ids() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/ns/pid", unknown) ==
         "pid:[4026531836]";  // The kernel's first.
}

/// A card can be shared, and in a container NVML's process ids are another namespace's. So a figure
/// is taken only if the card has no other process, or the ids are the machine's own.
std::optional<std::int64_t> drivers_figure(const record::GpuInfo& gpu, pid_t pid) {
  // It may start threads, which must not be given the runner's signals.
  static const bool has_started = [] {
    const BlockedSignals blocked;
    return call_driver(nvml(), "nvmlInit_v2") == 0;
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
      call_driver(nvml(), "nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) != 0 ||
      call_driver(nvml(), "nvmlDeviceGetComputeRunningProcesses_v3", device, &count, all.data()) !=
          0)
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

bool Lookout::look() {
  constexpr std::int64_t kIdleTicks = 3;
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + 90ms;
  std::int64_t ticks = 0;
  const std::vector<pid_t> alive = descendants();
  for (const pid_t pid : alive) {
    if (unentered_.empty() && has_libtorch_and_no_probe(pid))
      unentered_ = printable(status_of(pid).name);
    const record::ProcFile status(fmt::format("/proc/{}/status", pid).c_str());
    if (const Bytes high_water = status.bytes("\nVmHWM:"); high_water > 0) {
      sightings_[pid] = {.time_us = now.time_since_epoch() / 1us,
                         .high_water = high_water,
                         .file_backed = status.bytes("\nVmRSS:") - status.bytes("\nRssAnon:")};
    }
    if (has_step_limit_) ticks += status_of(pid).cpu_ticks;
  }
  if (has_real_gpus_) read_contexts(alive);
  if (std::abs(ticks - ticks_) > kIdleTicks) {
    ticks_ = ticks;
    idle_since_ = now;
  }
  return has_step_limit_ && now - idle_since_ > 3s && has_only_launchers_among(alive);
}

bool Lookout::has_only_launchers_among(const std::vector<pid_t>& alive) const {
  bool has_stopped_trainer = false;
  bool has_launcher = false;
  for (const HeaderFile& file : header_files_in(records_)) {
    const record::Header header = record::read_header(file.path).value_or(record::Header{});
    const bool has_ended =
        header.exit != record::Exit::kNone || std::ranges::count(alive, header.pid) == 0;
    const bool is_trainer = header.has_trained || header.reached_step_limit;
    if (is_trainer && !has_ended) return false;
    has_stopped_trainer |= header.reached_step_limit;
    has_launcher |= header.follows_python && !has_ended;
  }
  return has_stopped_trainer && has_launcher;
}

void Lookout::read_contexts(const std::vector<pid_t>& alive) {
  const auto now = Clock::now();
  if (now < next_context_reading_ || nvml() == nullptr) return;
  for (const HeaderFile& file : header_files_in(records_)) {
    if (std::ranges::count(alive, file.pid) == 0) continue;
    const std::optional<record::Header> header = record::read_header(file.path);
    if (!header || !header->sees_driver || header->steps == 0) continue;
    for (int i = 0; i < record::kMaxCudaDevices; ++i) {
      if (in_pools(*header, i) == 0) continue;
      const std::optional<std::int64_t> all = drivers_figure(header->gpus[i], file.pid);
      if (all && *all >= in_pools(*header, i))
        contexts_[{file.pid, i}].push_back(*all - in_pools(*header, i));
    }
  }
  const auto taken = Clock::now() - now;
  next_context_reading_ = now + 250ms + (taken * 20);
}

std::optional<std::int64_t> Lookout::context_of(pid_t pid, int device) const {
  const auto found = contexts_.find({pid, device});
  if (found == contexts_.end()) return std::nullopt;
  std::vector<std::int64_t> readings = found->second;
  std::ranges::sort(readings);
  return readings[readings.size() / 2];
}

}  // namespace peakgate
