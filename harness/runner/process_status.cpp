#include "runner/process_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "record/proc_file.h"

namespace peakgate {

std::string proc_text(pid_t pid, const char* name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", pid, name)).rdbuf();
  return std::move(text).str();
}

ProcessStatus status_of(pid_t pid) {
  constexpr int kFieldsBeforeTimes = 9;
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string line = proc_text(pid, "stat");
  const std::size_t name = line.find('(') + 1;
  const std::size_t name_end = line.rfind(')');
  ProcessStatus status{.name = line.substr(name, name_end - name)};
  std::istringstream fields(line.substr(name_end + 1));
  std::string skipped;
  fields >> skipped >> status.parent;
  status.has_ended = skipped == "Z";
  for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> skipped;
  std::int64_t system = 0;
  fields >> status.cpu_ticks >> system;
  status.cpu_ticks += system;
  return status;
}

bool catches(pid_t pid, int signal) {
  constexpr std::string_view kLabel = "\nSigCgt:";
  const std::string status = proc_text(pid, "status");
  const std::size_t line = status.find(kLabel);
  if (line == std::string::npos) return false;
  return (std::strtoull(&status[line + kLabel.size()], nullptr, 16) >> (signal - 1) & 1U) != 0;
}

Bytes resident_bytes(pid_t pid) {
  const record::ProcFile status(fmt::format("/proc/{}/status", pid).c_str());
  return std::max<Bytes>(0, status.bytes("\nVmRSS:"));
}

Residency walk_pages(pid_t pid) {
  const record::ProcFile rollup(fmt::format("/proc/{}/smaps_rollup", pid).c_str());
  const Bytes resident = rollup.bytes("\nRss:");
  if (resident < 0) return {.resident = resident_bytes(pid)};
  return {.resident = resident, .others_share = resident - rollup.bytes("\nPss:")};
}

}  // namespace peakgate
