#include "runner/lookout.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "runner/header_files.h"
#include "runner/process_tree.h"
#include "support/text.h"

namespace peakgate {
namespace {

using namespace std::chrono_literals;

std::string proc_file(pid_t pid, const char* name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", pid, name)).rdbuf();
  return std::move(text).str();
}

bool has_libtorch_and_no_probe(pid_t pid) {
  constexpr const char* kProbe = "libpeakgate_probe";
  // The environment is much the shorter of the two.
  if (proc_file(pid, "environ").find(kProbe) != std::string::npos) return false;
  const std::string maps = proc_file(pid, "maps");
  return maps.find("/libc10.so") != std::string::npos && maps.find(kProbe) == std::string::npos;
}

std::int64_t cpu_ticks(pid_t pid) {
  constexpr int kFieldsBefore = 11;
  const std::string stat = proc_file(pid, "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < kFieldsBefore; ++i) fields >> skipped;
  std::int64_t user = 0;
  std::int64_t system = 0;
  fields >> user >> system;
  return user + system;
}

}  // namespace

bool Lookout::look() {
  constexpr std::int64_t kIdleTicks = 3;
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + 200ms;
  std::int64_t ticks = 0;
  for (const pid_t pid : descendants()) {
    if (unentered_.empty() && has_libtorch_and_no_probe(pid)) {
      const std::string name = proc_file(pid, "comm");
      unentered_ = printable(name.substr(0, name.find('\n')));
    }
    if (has_step_limit_) ticks += cpu_ticks(pid);
  }
  if (std::abs(ticks - ticks_) > kIdleTicks) {
    ticks_ = ticks;
    idle_since_ = now;
  }
  return has_step_limit_ && now - idle_since_ > 3s && has_only_launchers_left();
}

bool Lookout::has_only_launchers_left() const {
  const std::vector<pid_t> alive = descendants();
  bool has_stopped_trainer = false;
  bool has_launcher = false;
  for (const auto& [path, header] : headers_in(records_)) {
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
