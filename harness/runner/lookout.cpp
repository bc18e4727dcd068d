#include "runner/lookout.h"

#include <fmt/format.h>

#include <algorithm>

#include "record/proc_file.h"
#include "record/reader.h"
#include "runner/process_status.h"
#include "runner/process_tree.h"
#include "runner/record_folder.h"
#include "support/text.h"

namespace peakgate {
namespace {

using namespace std::chrono_literals;

bool has_libtorch_and_no_probe(pid_t pid) {
  constexpr const char* kProbe = "libpeakgate_probe";
  // The environment is much the shorter of the two.
  if (proc_text(pid, "environ").find(kProbe) != std::string::npos) return false;
  const std::string maps = proc_text(pid, "maps");
  return maps.find("/libc10.so") != std::string::npos && maps.find(kProbe) == std::string::npos;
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
  if (has_real_gpus_) contexts_.look(records_, alive);
  if (std::abs(ticks - ticks_) > kIdleTicks) {
    ticks_ = ticks;
    idle_since_ = now;
  }
  return has_step_limit_ && now - idle_since_ > 3s && has_only_launchers_among(alive);
}

bool Lookout::has_only_launchers_among(const std::vector<pid_t>& alive) const {
  bool has_stopped_trainer = false;
  bool has_launcher = false;
  for (const std::filesystem::path& file : header_files_in(records_)) {
    const record::Header header = record::read_header(file).value_or(record::Header{});
    const bool has_ended =
        header.exit != record::Exit::kNone || std::ranges::count(alive, header.pid) == 0;
    const bool is_trainer = header.has_trained || header.reached_step_limit;
    if (is_trainer && !has_ended) return false;
    has_stopped_trainer |= header.reached_step_limit;
    has_launcher |= header.follows_python && !has_ended;
  }
  return has_stopped_trainer && has_launcher;
}

}  // namespace peakgate
