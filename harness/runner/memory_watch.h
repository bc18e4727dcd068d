#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "analysis/measurement.h"

namespace peakgate {

/// Holds the resident memory of peakgate's descendants against a limit, counting a page that
/// several of them share once.
///
/// Finding the shared pages is a walk of the page tables. It is done when the cheap figures are
/// over the limit, so no run is ended on an estimate, and otherwise gets a twentieth of the time.
class MemoryWatch {
 public:
  /// The resident bytes of each of the processes that the limit leaves out.
  using Uncounted = std::function<std::map<pid_t, Bytes>(const std::vector<pid_t>&)>;

  MemoryWatch(Bytes limit, Uncounted uncounted) : limit_(limit), uncounted_(std::move(uncounted)) {}

  /// Takes a new reading.
  bool is_over_limit();

  /// How long the last reading is good for, if pages are touched at full speed.
  [[nodiscard]] std::chrono::nanoseconds safe_pause() const;

  [[nodiscard]] Bytes total() const { return total_; }
  [[nodiscard]] const std::map<pid_t, Bytes>& by_process() const { return by_process_; }

 private:
  void read();
  void add(pid_t pid, Bytes resident);

  Bytes limit_;
  Uncounted uncounted_;
  Bytes total_ = 0;
  std::map<pid_t, Bytes> by_process_;
  std::map<pid_t, Bytes> left_out_;
  std::map<pid_t, Bytes> others_share_;  // Of the process's resident pages, at the last walk.
  std::chrono::steady_clock::time_point next_walk_;
};

}  // namespace peakgate
