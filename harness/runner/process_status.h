// What /proc says of one process.
#pragma once

#include <sys/types.h>

#include <string>

#include "analysis/measurement.h"

namespace peakgate {

/// A file of /proc/PID. Empty for a process that has ended.
std::string proc_text(pid_t pid, const char* name);

struct ProcessStatus {
  std::string name;        // Its first 15 bytes.
  bool has_ended = false;  // It waits to be reaped.
  pid_t parent = 0;
  std::int64_t cpu_ticks = 0;
};

ProcessStatus status_of(pid_t pid);

/// Whether it has a handler for the signal.
bool catches(pid_t pid, int signal);

/// Cheap, but counts a shared page in every process that maps it. 0 for a process that has ended.
Bytes resident_bytes(pid_t pid);

struct Residency {
  Bytes resident = 0;
  Bytes others_share = 0;  // Of that, when each shared page is divided among its users.
};

/// Takes milliseconds.
Residency walk_pages(pid_t pid);

}  // namespace peakgate
