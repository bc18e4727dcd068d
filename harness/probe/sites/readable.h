#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "probe/sync.h"

namespace peakgate::probe {

/// Whether the eight bytes at `address` can be read. One system call, and no file descriptor.
inline bool is_readable(std::uintptr_t address) {
  if (address == 0) return false;
  const KeepErrno keep_errno;
  // The kernel copies the mask in before it refuses the operation, so nothing changes.
  constexpr int kNoSuchOperation = -1;
  syscall(SYS_rt_sigprocmask, kNoSuchOperation, address, nullptr, sizeof(std::uint64_t));
  return errno == EINVAL;
}

}  // namespace peakgate::probe
