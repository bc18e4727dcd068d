#include "shield/shield.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>

#include "shield/paths.h"
#include "shield/rules.h"
#include "shield/tracer.h"
#include "support/error.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMostNamed = 2;

#ifdef __x86_64__
using shield::attach_to, shield::install_filter, shield::serve;
#else
bool attach_to(pid_t /*process*/) { return (errno = ENOSYS) == 0; }
bool install_filter() { return false; }
void serve(shield::Overlay& /*overlay*/) {}
#endif

[[noreturn]] void refuse(std::string_view what, int error, std::string_view hint) {
  throw std::runtime_error(
      fmt::format("a virtual run or a trial must not change your files, and they cannot be "
                  "protected here: {} ({}); {}",
                  what, std::strerror(error), hint));
}

std::vector<std::string> canonical_folders(const std::vector<fs::path>& folders) {
  std::vector<std::string> paths{"/proc", "/sys"};  // They hold settings, and no files.
  for (const fs::path& folder : folders) {
    std::error_code error;
    create_directories(folder, error);
    if (!error) paths.push_back(canonical(folder, error));
    if (error) {
      throw InputError(fmt::format("{}: cannot be a writable folder: {}",
                                   printable(folder.string()), error.message()));
    }
  }
  return paths;
}

/// Some sandboxes allow tracing, and forbid this.
bool can_read_memory_of(pid_t process) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{static_cast<void*>(&environ), 1};  // Both processes are forks of one.
  return process_vm_readv(process, &here, 1, &there, 1, 0) == 1;
}

/// The tracer's life. It is sent a process id, answers with an errno, and at the end sends the
/// count of the files written and the first few, each ended by a zero.
void trace(int channel, shield::Store store, std::vector<std::string> writable) {
  pid_t process = 0;
  if (recv(channel, &process, sizeof process, 0) != sizeof process) return;
  const int error = attach_to(process) && can_read_memory_of(process) ? 0 : errno;
  send(channel, &error, sizeof error, MSG_NOSIGNAL);
  shield::Overlay overlay(std::move(store), std::move(writable));
  serve(overlay);
  const std::vector<std::string> files = overlay.written();
  std::string summary = std::to_string(files.size()) + '\0';
  for (std::size_t i = 0; i < std::min(files.size(), kMostNamed); ++i) summary += files[i] + '\0';
  send(channel, summary.data(), summary.size(), MSG_NOSIGNAL);
}

/// The terminal's signals are for the program, which needs the tracer while it handles them.
void stand_aside() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "shield");
  setpgid(0, 0);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace

Shield::Shield(const std::vector<fs::path>& writable) : disk_(TemporaryFolder::Medium::kDisk) {
  std::vector<std::string> folders = canonical_folders(writable);
  if (TemporaryFolder::has_shared_memory()) memory_.emplace(TemporaryFolder::Medium::kSharedMemory);
  shield::Store store(canonical(disk_.path()), canonical((memory_ ? *memory_ : disk_).path()));
  std::array<int, 2> ends{};
  const bool has_channel = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  tracer_ = has_channel ? fork() : -1;
  if (tracer_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (tracer_ == 0) {
    close(ends[0]);
    stand_aside();
    try {
      trace(ends[1], std::move(store), std::move(folders));
    } catch (...) {  // It must not return into its parent's work.
      _exit(1);
    }
    _exit(0);
  }
  close(ends[1]);
  channel_ = ends[0];
}

Shield::~Shield() {
  close(channel_);
  if (waitpid(tracer_, nullptr, WNOHANG) != 0) return;  // It has ended, and its id is free again.
  kill(tracer_, SIGKILL);
  waitpid(tracer_, nullptr, 0);
}

void Shield::enter() const {
  prctl(PR_SET_PTRACER, tracer_);  // Yama lets only a parent trace without this.
  const pid_t self = getpid();
  int error = ESRCH;
  send(channel_, &self, sizeof self, MSG_NOSIGNAL);
  recv(channel_, &error, sizeof error, 0);
  if (error == ENOSYS) refuse("ptrace is missing", error, "it takes Linux on x86-64, not emulated");
  if (error != 0) {
    refuse("ptrace is refused", error,
           "run peakgate outside any debugger or sandbox that forbids it, with "
           "kernel.yama.ptrace_scope at 0 or 1");
  }
  const rlimit no_core{};  // The kernel would write it with no system call.
  setrlimit(RLIMIT_CORE, &no_core);
  if (!install_filter())
    refuse("seccomp is refused", errno, "it takes a kernel with seccomp filters");
}

std::optional<Shield::Discarded> Shield::discarded() const {
  std::string summary((kMostNamed + 1) * PATH_MAX, '\0');
  const ssize_t size = recv(channel_, summary.data(), summary.size(), MSG_DONTWAIT);
  if (size <= 0) return std::nullopt;
  std::istringstream fields(summary.substr(0, size));
  Discarded discarded;
  (fields >> discarded.count).ignore();
  for (std::string path; std::getline(fields, path, '\0');) discarded.largest.emplace_back(path);
  return discarded;
}

}  // namespace peakgate
