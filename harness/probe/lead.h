#pragma once

namespace peakgate::probe {

/// Picks, among several optimizers or models that take turns, the one whose turn ends an iteration.
class Lead {
 public:
  /// Notes that `member` has had a turn. One that has two with none of the leader's in between
  /// takes the lead.
  bool ends_iteration(const void* member) {
    if (leader_ == nullptr || member == follower_) leader_ = member;
    if (member == leader_) {
      follower_ = nullptr;
    } else if (follower_ == nullptr) {
      follower_ = member;
    }
    return member == leader_;
  }

 private:
  const void* leader_ = nullptr;
  const void* follower_ = nullptr;  // The first other one since the leader's turn.
};

}  // namespace peakgate::probe
