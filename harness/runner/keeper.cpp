#include "runner/keeper.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <system_error>

#include "record/reader.h"
#include "runner/process_tree.h"
#include "runner/record_folder.h"
#include "support/temporary_folder.h"

namespace peakgate {
namespace {

using Clock = std::chrono::steady_clock;

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

/// The child gets `signal` when this process ends.
pid_t fork_tied(int signal) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, signal);
    if (getppid() != parent) _exit(1);
  }
  return child;
}

void clear_up() {
  kill_descendants();
  for (const std::filesystem::path& folder : temporary_folders_left()) {
    for (const HeaderFile& file : header_files_in(folder)) {
      if (const auto header = record::read_header(file.path)) remove_shared_files(*header);
    }
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
}

/// Ends this process as the one with that wait status did.
[[noreturn]] void end_with(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  const rlimit no_core{};  // It would replace the worker's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(WTERMSIG(status));
  _exit(128 + WTERMSIG(status));  // The first process of a container survives its own signals.
}

[[noreturn]] void stand_in_for(pid_t keeper) {
  const sigset_t awaited = awaited_signals();
  std::optional<int> status;
  while (!(status = reap(keeper))) {
    siginfo_t information{};
    const int signal = sigwaitinfo(&awaited, &information);
    const bool is_ctrl_c = signal == SIGINT && information.si_code == SI_KERNEL;
    if (signal > 0 && signal != SIGCHLD && !is_ctrl_c) kill(keeper, signal);  // All get a Ctrl-C.
  }
  if (WIFSIGNALED(*status)) clear_up();  // It may be the keeper that was killed.
  end_with(*status);
}

[[noreturn]] void keep(pid_t worker, pid_t caller, std::chrono::seconds grace) {
  setsid();
  prctl(PR_SET_NAME, "keeper");  // So that it outlives a kill by name, too.
  const sigset_t awaited = awaited_signals();
  std::optional<int> status;
  while (!(status = reap(worker)) && getppid() == caller) {
    siginfo_t information{};
    const int signal = sigwaitinfo(&awaited, &information);
    if (signal > 0 && signal != SIGCHLD && information.si_pid == caller) kill(worker, signal);
  }
  if (!status && grace.count() > 0) {
    kill(worker, SIGTERM);
    const auto deadline = Clock::now() + grace;
    while (!reap(worker) && Clock::now() < deadline) usleep(10'000);
  }
  // A verdict comes from a worker that has cleared up, and a large TMPDIR is slow to list.
  const bool has_verdict = status && WIFEXITED(*status) && WEXITSTATUS(*status) <= 1;
  if (!has_verdict) clear_up();
  end_with(status.value_or(SIGKILL));
}

}  // namespace

void work_under_keeper(std::chrono::seconds grace) {
  mark_temporary_folders();
  std::signal(SIGCHLD, SIG_DFL);  // If inherited as ignored, children would have no exit status.
  const sigset_t awaited = awaited_signals();
  sigset_t original;
  sigprocmask(SIG_BLOCK, &awaited, &original);

  const pid_t caller = getpid();
  adopt_orphans();
  if (const pid_t keeper = fork_tied(SIGCHLD); keeper != 0) stand_in_for(keeper);
  adopt_orphans();
  if (const pid_t worker = fork_tied(SIGKILL); worker != 0) keep(worker, caller, grace);
  sigprocmask(SIG_SETMASK, &original, nullptr);
}

}  // namespace peakgate
