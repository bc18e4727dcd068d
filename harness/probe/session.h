#pragma once

#include "probe/sync.h"
#include "probe/timeline.h"

namespace peakgate::probe {

/// Exclusive access to the timeline and the log, for as long as it lives. The first one in a
/// process opens the record. Counting does not need it, and goes on in other threads.
class Session {
 public:
  Session();
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// False if the thread was already inside the probe; nothing may be touched then.
  explicit operator bool() const { return !in_probe_.reentered(); }

  static Timeline& timeline();

 private:
  KeepErrno keep_errno_;
  InProbe in_probe_;
  int cancel_state_ = 0;
};

/// Ends a native program that has done the steps of --max-steps. Call it outside any Session.
void exit_if_at_step_limit();

/// Call as early as possible: the first handlers registered are the last to run before a fork, so
/// other libraries' handlers can still allocate.
void register_fork_handlers();

}  // namespace peakgate::probe
