// Asks a process tree to end, so that the program in it can save its work.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>

namespace peakgate {

/// The signal goes to the command, and on through each wrapper that would not hand it on: a shell,
/// or a process that does not catch it. One that catches it, such as torchrun or a trainer with
/// loader workers, is left to end its own children. While it lives, so are bystanders that would
/// just die, such as the `tee` that it writes to.
class StopRequest {
 public:
  /// `group_has_it` if the terminal has sent it to peakgate's whole process group.
  StopRequest(pid_t command, int signal, bool group_has_it);

  /// Call it again and again, since a wrapper that ends leaves orphans. None gets the signal twice.
  void spread();

 private:
  enum class Part : std::uint8_t { kShell, kCatcher, kBystander };

  [[nodiscard]] Part part_of(pid_t pid) const;

  pid_t command_;
  int signal_;
  bool group_has_it_;
  std::set<pid_t> tree_;         // What starts later, as in a trap, is part of the clearing up.
  std::map<pid_t, Part> asked_;  // As each was then.
};

}  // namespace peakgate
