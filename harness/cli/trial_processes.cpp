#include "cli/trial_processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "cli/job_run.h"
#include "cli/replay.h"
#include "runner/interruptions.h"
#include "support/error.h"
#include "support/secrets.h"

namespace peakgate {
namespace {

constexpr int kBadInput = 2;
constexpr int kFailed = 3;

/// The last megabyte, in whole lines.
std::string end_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff start = std::max<std::streamoff>(0, file.tellg() - std::streamoff{1 << 20});
  file.seekg(start);
  if (start > 0) file.ignore(1 << 20, '\n');
  std::ostringstream text;
  text << file.rdbuf();
  return masked(text.view());
}

}  // namespace

TrialProcesses::TrialProcesses() : watched_(unless_ignored({SIGINT, SIGTERM, SIGHUP})) {
  std::signal(SIGCHLD, SIG_DFL);
  sigaddset(&watched_, SIGCHLD);
  blocked_.emplace(watched_);
}

TrialProcesses::~TrialProcesses() {
  for (const auto& [pid, trial] : running_) kill(pid, SIGTERM);
  for (const auto& [pid, trial] : running_) waitpid(pid, nullptr, 0);
}

std::filesystem::path TrialProcesses::file(std::size_t key, const char* suffix) const {
  return folder_.path() / (std::to_string(key) + suffix);
}

int TrialProcesses::work(std::size_t key, const Job& job) const {
  try {
    Supervisor supervisor;
    Program program = job.program;
    program.log = file(key, ".log");
    RecordingWriter recording;
    recording.add({as_recorded(job), "measure", take_measurement(supervisor, job.name, program)});
    if (recording.write(file(key, ".gz"), {})) return 0;
    throw std::runtime_error("a trial measured too much to keep; shorten it with --max-steps");
  } catch (const std::exception& error) {
    std::ofstream(file(key, ".error")) << error.what();
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailed;
  }
}

void TrialProcesses::start(std::size_t key, const Job& job) {
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid == 0) {
    blocked_.reset();
    _exit(work(key, job));
  }
  running_[pid].key = key;
  for (auto& [other, trial] : running_) trial.was_alone &= running_.size() == 1;
}

TrialProcesses::Ended TrialProcesses::wait() {
  int status = 0;
  pid_t pid = 0;
  while (!running_.contains(pid = waitpid(-1, &status, WNOHANG))) {
    siginfo_t signal{};
    if (pid > 0 || sigwaitinfo(&watched_, &signal) <= 0 || signal.si_signo == SIGCHLD ||
        interruptions::is_echo(signal))
      continue;
    was_interrupted_ = true;
    if (signal.si_code == SI_KERNEL) continue;  // The terminal has sent it to them too.
    for (const auto& [other, trial] : running_) kill(other, signal.si_signo);
  }
  Ended ended = std::move(running_.extract(pid).mapped());
  if (status != 0) {
    const std::string message = end_of(file(ended.key, ".error"));
    if (WIFEXITED(status) && WEXITSTATUS(status) == kBadInput) throw InputError(message);
    throw std::runtime_error(message.empty() ? "a trial was interrupted before its work was done"
                                             : message);
  }
  ended.run = std::move(read_recording(file(ended.key, ".gz")).runs.at(0));
  ended.output = end_of(file(ended.key, ".log"));
  return ended;
}

}  // namespace peakgate
