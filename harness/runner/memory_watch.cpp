#include "runner/memory_watch.h"

#include <algorithm>
#include <ranges>

#include "runner/process_tree.h"

namespace peakgate {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

bool MemoryWatch::is_over_limit() {
  read();
  // What is left out can shrink, and shared pages become private as they are written.
  const bool has_old_discounts = !others_share_.empty() && Clock::now() >= next_walk_;
  if (total_ <= limit_ && !has_old_discounts) return false;

  const auto start = Clock::now();
  // The simulated device announces pages before it maps them and after it unmaps them, so the
  // larger of the figures on both sides of the reading is never too small for it.
  const auto keys = std::views::keys(by_process_);
  const std::vector<pid_t> pids(keys.begin(), keys.end());
  left_out_ = uncounted_(pids);
  std::map<pid_t, Residency> walked;
  const bool may_share = by_process_.size() > 1;
  for (const pid_t pid : pids) {
    walked[pid] = may_share ? walk_pages(pid) : Residency{.resident = resident_bytes(pid)};
  }
  for (const auto& [pid, bytes] : uncounted_(pids))
    left_out_[pid] = std::max(left_out_[pid], bytes);
  others_share_.clear();
  total_ = 0;
  for (const auto& [pid, residency] : walked) {
    others_share_[pid] = residency.others_share;
    add(pid, residency.resident);
  }
  next_walk_ = start + ((Clock::now() - start) * 20);
  return total_ > limit_;
}

std::chrono::nanoseconds MemoryWatch::safe_pause() const {
  constexpr Bytes kFastestBytesPerNanosecond = 16;
  const std::chrono::nanoseconds pause((limit_ - total_) / kFastestBytesPerNanosecond);
  return std::max<std::chrono::nanoseconds>(pause, 1ms);
}

void MemoryWatch::read() {
  total_ = 0;
  by_process_.clear();
  for (const pid_t pid : descendants()) add(pid, resident_bytes(pid));
}

void MemoryWatch::add(pid_t pid, Bytes resident) {
  const auto in = [&](const auto& by_pid) { return by_pid.contains(pid) ? by_pid.at(pid) : 0; };
  by_process_[pid] = std::max<Bytes>(0, resident - in(left_out_));
  total_ += std::max<Bytes>(0, by_process_[pid] - in(others_share_));
}

}  // namespace peakgate
