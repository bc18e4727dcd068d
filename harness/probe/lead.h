#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace peakgate::probe {

/// Picks, among several optimizers or models that take turns, the one whose turn ends an iteration.
class Lead {
 public:
  /// Notes that `member` has had a turn, and returns how many iterations that ends. One that has
  /// two turns with none of the leader's in between takes the lead. The first of the two then
  /// counts as well, unless it came so soon that it was part of the old leader's last round.
  int ended_iterations(const void* member) {
    const Turn* earlier = std::ranges::find(followers_, member, &Turn::member);
    const bool takes_over = earlier != followers_.end();
    if (leader_ != nullptr && member != leader_ && !takes_over) {
      followers_[turns_ % followers_.size()] = {member, turns_};
      ++turns_;
      return 0;
    }
    const bool has_missed_one = takes_over && earlier->number >= turns_in_round_;
    turns_in_round_ = takes_over ? turns_ - earlier->number - 1 : turns_;
    leader_ = member;
    followers_ = {};
    turns_ = 0;
    return has_missed_one ? 2 : 1;
  }

 private:
  struct Turn {
    const void* member;
    std::size_t number;
  };

  const void* leader_ = nullptr;
  std::array<Turn, 32> followers_{};  // The latest others since the leader's turn.
  std::size_t turns_ = 0;             // Of others, since then.
  std::size_t turns_in_round_ = 0;    // Of others, between the leader's last two.
};

}  // namespace peakgate::probe
