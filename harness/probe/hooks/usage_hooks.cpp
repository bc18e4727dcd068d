// getrusage, whose peak the probe would otherwise lower each time that it restarts the kernel's.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "probe/resident.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" [[gnu::visibility("default")]] int getrusage(__rusage_who_t who,
                                                        rusage* usage) noexcept {
  const auto error = static_cast<int>(syscall(SYS_getrusage, who, usage));
  if (error == 0 && who != RUSAGE_CHILDREN) {
    usage->ru_maxrss = std::max(usage->ru_maxrss, peakgate::probe::resident::forgotten_peak_kib());
  }
  return error;
}
