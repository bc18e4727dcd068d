#pragma once

#include <csignal>
#include <initializer_list>

namespace peakgate {

/// Those of `signals` that are not ignored, as SIGHUP is under nohup.
inline sigset_t unless_ignored(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&set, signal);
  }
  return set;
}

/// Keeps signals pending for as long as it lives.
class BlockedSignals {
 public:
  explicit BlockedSignals(const sigset_t& signals = all()) {
    sigprocmask(SIG_BLOCK, &signals, &before_);
  }
  ~BlockedSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  static sigset_t all() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
  }

  sigset_t before_{};
};

}  // namespace peakgate
