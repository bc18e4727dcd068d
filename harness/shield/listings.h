// Answers getdents64 for a folder that the program has changed.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "shield/overlay.h"
#include "shield/tracee.h"

namespace peakgate::shield {

/// A listing is fixed at its first call, so deleting while listing skips nothing. The place in it
/// is kept as a ticket in the descriptor's own position, where dup, fork and rewinddir treat it
/// rightly. One that began before the folder's first change stays with the kernel, as POSIX allows.
class Listings {
 public:
  explicit Listings(const Overlay& overlay) : overlay_(overlay) {}

  Reply answer(const Tracee& tracee);

 private:
  struct Rest {
    std::shared_ptr<const std::vector<Overlay::Entry>> entries;
    std::size_t next = 0;
  };

  // Every file system takes these as positions, and none is likely to hand them out.
  static constexpr off_t kEnd = 0x5047'0001;

  const Overlay& overlay_;
  std::map<off_t, Rest> tickets_;
  off_t last_ticket_ = kEnd;
};

}  // namespace peakgate::shield
