#pragma once

#include <csignal>

namespace peakgate {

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
