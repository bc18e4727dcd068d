#include "runner/stop_request.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <set>
#include <vector>

#include "runner/process_status.h"
#include "runner/process_tree.h"

namespace peakgate {
namespace {

/// Even with a trap, a shell does nothing about a signal until its foreground command has ended.
bool is_shell(pid_t pid) {
  constexpr auto kShells = std::to_array<std::string_view>(
      {"sh", "bash", "dash", "ash", "busybox", "zsh", "ksh", "ksh93", "mksh", "fish", "tcsh"});
  std::error_code gone;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), gone);
  return std::ranges::count(kShells, program.filename().string()) > 0;
}

}  // namespace

StopRequest::StopRequest(pid_t command, int signal, bool group_has_it)
    : command_(command), signal_(signal), group_has_it_(group_has_it) {
  const std::vector<pid_t> tree = descendants();
  tree_.insert(tree.begin(), tree.end());
}

StopRequest::Part StopRequest::part_of(pid_t pid) const {
  if (const auto known = asked_.find(pid); known != asked_.end()) return known->second;
  if (is_shell(pid)) return Part::kShell;
  return catches(pid, signal_) ? Part::kCatcher : Part::kBystander;
}

void StopRequest::spread() {
  std::set<pid_t> wrappers{getpid()};
  std::set<pid_t> parents;
  std::vector<std::pair<pid_t, Part>> reached;
  bool has_catcher = false;
  for (const pid_t pid : descendants()) {
    const ProcessStatus status = status_of(pid);
    parents.insert(status.parent);
    if (!tree_.contains(pid) || !wrappers.contains(status.parent) || status.has_ended) continue;
    if (clears_up_after_others(pid)) continue;
    const Part part = part_of(pid);
    reached.emplace_back(pid, part);
    has_catcher |= part == Part::kCatcher;
    if (part != Part::kCatcher) wrappers.insert(pid);
  }
  // Parents come first, so that a script does not go on to its next line.
  for (const auto& [pid, part] : reached) {
    const bool can_wait =
        has_catcher && part == Part::kBystander && pid != command_ && !parents.contains(pid);
    if (can_wait || !asked_.emplace(pid, part).second) continue;
    if (!group_has_it_ || getpgid(pid) != getpgrp()) kill(pid, signal_);
  }
}

}  // namespace peakgate
