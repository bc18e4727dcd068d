#include "runner/process_tree.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include "record/proc_file.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

pid_t overlooked = 0;

/// Processes come and go while /proc is read, so errors only end the listing.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::end(it); it.increment(error)) {
    entries.push_back(it->path());
  }
  return entries;
}

std::vector<pid_t> listed_children(pid_t parent) {
  std::vector<pid_t> children;
  for (const fs::path& task : entries_of(fmt::format("/proc/{}/task", parent))) {
    std::ifstream list(task / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

/// For kernels that do not list children.
std::map<pid_t, std::vector<pid_t>> scan_all_processes() {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const fs::path& folder : entries_of("/proc")) {
    if (std::isdigit(folder.filename().c_str()[0]) == 0) continue;
    const pid_t pid = std::stoi(folder.filename());
    children[status_of(pid).parent].push_back(pid);
  }
  return children;
}

}  // namespace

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

bool clears_up_after_others(pid_t pid) {
  const std::string command = proc_text(pid, "cmdline");
  return status_of(pid).name == "torch_shm_manag" ||
         command.find("from multiprocessing.resource_tracker import main") != std::string::npos;
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void overlook(pid_t helper) { overlooked = helper; }

std::vector<pid_t> descendants() {
  static const bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
  std::map<pid_t, std::vector<pid_t>> scanned;
  if (!kernel_lists_children) scanned = scan_all_processes();
  std::vector<pid_t> tree{getpid()};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const std::vector<pid_t> children =
        kernel_lists_children ? listed_children(tree[i]) : scanned[tree[i]];
    tree.insert(tree.end(), children.begin(), children.end());
  }
  tree.erase(tree.begin());
  std::erase(tree, overlooked);
  return tree;
}

std::optional<int> reap(pid_t pid) {
  std::optional<int> found;
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == pid) found = status;
  }
  return found;
}

bool has_children() {
  pid_t ended = 0;
  while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return ended == 0;
}

int kill_descendants() {
  using std::chrono::steady_clock;
  // One that cannot be killed, being another user's or stuck in a driver, must not hang peakgate.
  const auto give_up = steady_clock::now() + std::chrono::seconds(30);
  const auto stop_sparing = steady_clock::now() + std::chrono::seconds(3);
  std::set<pid_t> killed;
  std::set<pid_t> spared;
  while (steady_clock::now() < give_up && has_children()) {
    for (const pid_t pid : descendants()) {
      if (clears_up_after_others(pid)) spared.insert(pid);
      if (spared.contains(pid) && steady_clock::now() < stop_sparing) continue;
      if (kill(pid, SIGKILL) == 0) killed.insert(pid);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return static_cast<int>(killed.size());
}

}  // namespace peakgate
