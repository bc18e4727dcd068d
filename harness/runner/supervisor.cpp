#include "runner/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <sstream>
#include <utility>

#include "runner/interruptions.h"
#include "runner/process_tree.h"
#include "shield/shield.h"
#include "support/blocked_signals.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Why the child did not become the command.
struct Failure {
  int error = 0;
  std::array<char, 512> refusal{};  // The shield's, if any.
};

/// In the child. Returns or throws only if it fails.
void become(const Launch& launch, int log) {
  if (log >= 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
  }
  if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) return;
  for (const auto& [name, value] : launch.environment) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  std::vector<char*> arguments;
  arguments.reserve(launch.command.size() + 1);
  for (const std::string& word : launch.command)
    arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  if (launch.shield != nullptr) launch.shield->enter();
  execvp(arguments[0], arguments.data());
}

int open_log(const std::filesystem::path& path) {
  if (path.empty()) return -1;
  const int log = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (log >= 0) return log;
  throw InputError(fmt::format("{}: cannot be written: {}", path.string(), std::strerror(errno)));
}

/// Even with a trap, a shell does nothing about a signal until its foreground command has ended.
bool is_shell(pid_t pid) {
  constexpr auto kShells = std::to_array<std::string_view>(
      {"sh", "bash", "dash", "ash", "busybox", "zsh", "ksh", "ksh93", "mksh", "fish", "tcsh"});
  std::error_code gone;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), gone);
  return std::ranges::count(kShells, program.filename().string()) > 0;
}

}  // namespace

/// Asks a process tree to end, so that the program in it can save its work.
///
/// The signal goes to the command, and on through each wrapper that would not hand it on: a shell,
/// or a process that does not catch it. One that catches it, such as torchrun or a trainer with
/// loader workers, is left to end its own children. While it lives, so are bystanders that would
/// just die, such as the `tee` that it writes to.
class Supervisor::StopRequest {
 public:
  /// `group_has_it` if the terminal has sent it to peakgate's whole process group.
  StopRequest(pid_t command, int signal, bool group_has_it)
      : command_(command), signal_(signal), group_has_it_(group_has_it) {
    const std::vector<pid_t> tree = descendants();
    tree_.insert(tree.begin(), tree.end());
  }

  /// Call it again and again, since a wrapper that ends leaves orphans. None gets the signal twice.
  void spread() {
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

 private:
  enum class Part : std::uint8_t { kShell, kCatcher, kBystander };

  [[nodiscard]] Part part_of(pid_t pid) const {
    if (const auto known = asked_.find(pid); known != asked_.end()) return known->second;
    if (is_shell(pid)) return Part::kShell;
    return catches(pid, signal_) ? Part::kCatcher : Part::kBystander;
  }

  pid_t command_;
  int signal_;
  bool group_has_it_;
  std::set<pid_t> tree_;         // What starts later, as in a trap, is part of the clearing up.
  std::map<pid_t, Part> asked_;  // As each was then.
};

void Launch::put_first(const char* variable, const std::string& entry) {
  const char* inherited = std::getenv(variable);
  std::optional<std::string>& list =
      environment.try_emplace(variable, inherited == nullptr ? "" : inherited).first->second;
  const std::string rest = list.value_or("");
  list = rest.empty() ? entry : entry + ":" + rest;
}

bool has_program(const Launch& launch) {
  const std::string& name = launch.command.front();
  const auto is_in = [&](const std::string& folder) {
    const std::filesystem::path file = launch.folder / folder / name;
    std::error_code absent;
    return is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return is_in("");
  const char* inherited = std::getenv("PATH");
  std::string path = inherited == nullptr ? "/bin:/usr/bin" : inherited;
  if (const auto own = launch.environment.find("PATH"); own != launch.environment.end()) {
    path = own->second.value_or(path);
  }
  std::istringstream folders(path + ":");  // So that an empty last entry is read too.
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_in(folder)) return true;
  }
  return false;
}

Supervisor::Supervisor() {
  adopt_orphans();
  std::signal(SIGCHLD, SIG_DFL);  // If inherited as ignored, children would have no exit status.
  ending_ = unless_ignored({SIGINT, SIGTERM, SIGHUP});
  watched_ = unless_ignored({SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD});
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
  interruptions::heed(ending_);
  sigprocmask(SIG_UNBLOCK, &ending_, nullptr);
}

Supervisor::~Supervisor() {
  take_pending_signals();  // A warning for a command that has ended must not end peakgate.
  interruptions::stop_heeding(ending_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

Ending Supervisor::run(const Launch& launch) {
  const BlockedSignals waited_for_here(ending_);
  const pid_t pid = command_ = start(launch);
  if (launch.shield != nullptr) overlook(launch.shield->tracer());
  Ending ending = watch(pid, launch);
  const bool is_still_running = std::exchange(command_, 0) != 0;
  if (ending.kind == Ending::Kind::kInterrupted) {
    // Time for a checkpoint, within the 10 s that a container is given.
    wait_for_tree(8s, StopRequest(pid, ending.code, interruptions::came_from_terminal()));
  } else if (!is_still_running) {
    wait_for_tree(2s, std::nullopt);  // For helpers that end by themselves once their parent has.
  } else if (ending.kind != Ending::Kind::kOverMemoryLimit) {
    wait_for_tree(2s, StopRequest(pid, SIGTERM, /*group_has_it=*/false));
  }
  ending.left_running = kill_descendants();
  overlook(0);
  return ending;
}

bool Supervisor::was_interrupted() {
  take_pending_signals();
  return interruptions::count() > 0;
}

pid_t Supervisor::start(const Launch& launch) const {
  const int log = open_log(launch.log);
  std::array<int, 2> failure{};  // Closed unwritten by a successful exec.
  const pid_t pid = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid == 0) {
    // It stays in our process group, so that it keeps the terminal.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    Failure cause;
    try {
      become(launch, log);
      cause.error = errno;
    } catch (const std::exception& refusal) {
      std::string_view(refusal.what()).copy(cause.refusal.data(), cause.refusal.size() - 1);
    }
    _exit(write(failure[1], &cause, sizeof cause) > 0 ? 127 : 126);
  }
  if (log >= 0) close(log);
  close(failure[1]);
  Failure cause;
  const bool failed = read(failure[0], &cause, sizeof cause) > 0;
  close(failure[0]);
  if (!failed) return pid;
  waitpid(pid, nullptr, 0);
  if (cause.refusal[0] != '\0') throw std::runtime_error(cause.refusal.data());
  const int error = cause.error;
  throw InputError(fmt::format("cannot run '{}': {}", printable(launch.command.front()),
                               error == ENOENT ? "command not found" : std::strerror(error)));
}

Ending Supervisor::watch(pid_t pid, const Launch& launch) {
  const auto deadline = launch.timeout ? Clock::now() + *launch.timeout : Clock::time_point::max();
  std::optional<MemoryWatch> memory;
  if (launch.memory_limit) memory.emplace(*launch.memory_limit, launch.uncounted);
  while (true) {
    const std::optional<int> status = reap(pid);
    if (status) command_ = 0;
    if (was_interrupted()) {
      return {.kind = Ending::Kind::kInterrupted, .code = interruptions::last_signal()};
    }
    if (status && WIFEXITED(*status)) return {.code = WEXITSTATUS(*status)};
    if (status) return {.kind = Ending::Kind::kSignalled, .code = WTERMSIG(*status)};
    if (Clock::now() >= deadline) return {.kind = Ending::Kind::kTimedOut};
    if (launch.is_done && launch.is_done()) return {};

    std::chrono::nanoseconds pause = std::min<Clock::duration>(deadline - Clock::now(), 100ms);
    if (memory && memory->is_over_limit()) {
      return {.kind = Ending::Kind::kOverMemoryLimit,
              .tree_resident = memory->total(),
              .resident = memory->by_process()};
    }
    if (memory) pause = std::min(pause, memory->safe_pause());
    wait_for_signal(pause);
  }
}

bool Supervisor::wait_for_signal(std::chrono::nanoseconds longest) {
  const std::int64_t nanoseconds = std::max<std::int64_t>(0, longest.count());
  const timespec limit{.tv_sec = nanoseconds / 1'000'000'000,
                       .tv_nsec = nanoseconds % 1'000'000'000};
  siginfo_t information{};
  const int signal = sigtimedwait(&watched_, &information, &limit);
  if (signal <= 0) return false;
  if (signal == SIGCHLD || interruptions::is_echo(information)) return true;
  if (sigismember(&ending_, signal) == 1) {
    interruptions::note(information);
  } else if (command_ != 0) {
    kill(command_, signal);
  }
  return true;
}

void Supervisor::take_pending_signals() {
  while (wait_for_signal(0ns)) {
  }
}

/// A second interruption cuts the wait short.
void Supervisor::wait_for_tree(std::chrono::seconds longest, std::optional<StopRequest> request) {
  const auto deadline = Clock::now() + longest;
  while (interruptions::count() < 2 && Clock::now() < deadline && has_children()) {
    if (request) request->spread();
    wait_for_signal(20ms);
  }
}

}  // namespace peakgate
