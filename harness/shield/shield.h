// Keeps a process tree from changing any file, while to the tree its changes seem to be made.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/temporary_folder.h"

namespace peakgate {

/// A seccomp filter stops each system call that names a file, and a tracer process sends it to a
/// private copy. That needs no privilege and no mount, and holds for programs that bypass libc, as
/// safetensors does. If the tracer ends, the kernel kills the tree, so nothing runs unprotected.
class Shield {
 public:
  /// Starts the tracer. `writable` are the folders whose changes are real; any that is missing is
  /// made. Throws InputError if one cannot be.
  explicit Shield(const std::vector<std::filesystem::path>& writable);
  ~Shield();
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;

  /// A child of this process, which ends by itself after the last process of the tree.
  [[nodiscard]] pid_t tracer() const { return tracer_; }

  /// For one child of this process, between fork and exec. Throws if it cannot be protected.
  void enter() const;

  struct Discarded {
    std::int64_t count = 0;
    std::vector<std::filesystem::path> largest;  // Two at most.
  };

  /// The files that the tree wrote, once it has ended. None if the tracer did not live to tell.
  [[nodiscard]] std::optional<Discarded> discarded() const;

 private:
  TemporaryFolder disk_;
  std::optional<TemporaryFolder> memory_;
  pid_t tracer_ = 0;
  int channel_ = -1;  // To the tracer.
};

}  // namespace peakgate
