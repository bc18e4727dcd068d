#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace peakgate::probe {

/// Picks, among several optimizers or models that take turns, the one whose turn ends an iteration.
class Lead {
 public:
  /// Notes that `member` has had a turn. One that has two with none of the leader's in between
  /// takes the lead.
  bool ends_iteration(const void* member) {
    if (leader_ == nullptr || std::ranges::count(followers_, member) > 0) leader_ = member;
    if (member == leader_) {
      followers_ = {};
    } else {
      followers_[turns_++ % followers_.size()] = member;
    }
    return member == leader_;
  }

 private:
  const void* leader_ = nullptr;
  std::array<const void*, 32> followers_{};  // The latest others since the leader's turn.
  std::size_t turns_ = 0;
};

}  // namespace peakgate::probe
