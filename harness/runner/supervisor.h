// Starts a command, watches its process tree, and leaves nothing of it running.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/memory_watch.h"

namespace peakgate {

class Shield;

struct Launch {
  std::vector<std::string> command;
  /// Changes to peakgate's own environment; an empty value unsets.
  std::map<std::string, std::optional<std::string>> environment;
  std::filesystem::path folder;  // Empty for the caller's.
  std::filesystem::path log;     // For its output; empty to share peakgate's streams.
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<Bytes> memory_limit;
  MemoryWatch::Uncounted uncounted;  // Needed with a memory limit.
  /// If there is one, it is asked ten times a second or more. True ends the tree as a success.
  std::function<bool()> is_done;
  const Shield* shield = nullptr;  // If there is one, the command starts behind it or not at all.

  /// Puts `entry` ahead of what the command would get in a list with colons between.
  void put_first(const char* variable, const std::string& entry);
};

struct Ending {
  enum class Kind : std::uint8_t { kExited, kSignalled, kTimedOut, kOverMemoryLimit, kInterrupted };

  Kind kind = Kind::kExited;
  int code = 0;  // The exit status or the signal.
  Bytes tree_resident = 0;
  std::map<pid_t, Bytes> resident;  // Of each process. Both are set at the memory limit.
  int left_running = 0;             // Children that outlived the command, and were killed.
};

/// Whether the launch's first word names a program, from its folder and by its PATH.
bool has_program(const Launch& launch);

/// SIGINT, SIGTERM and SIGHUP end the running command rather than peakgate, so that what was
/// measured can be kept; interruptions.h says what they do between commands. SIGUSR1 and SIGUSR2,
/// with which schedulers warn a job, are passed on. peakgate must have one thread and one of these.
class Supervisor {
 public:
  Supervisor();
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Throws InputError if the command cannot be started.
  Ending run(const Launch& launch);

  [[nodiscard]] bool was_interrupted();

 private:
  class StopRequest;

  [[nodiscard]] pid_t start(const Launch& launch) const;
  Ending watch(pid_t pid, const Launch& launch);
  /// False if none came.
  bool wait_for_signal(std::chrono::nanoseconds longest);
  void take_pending_signals();
  void wait_for_tree(std::chrono::seconds longest, std::optional<StopRequest> request);

  sigset_t ending_{};
  sigset_t watched_{};
  sigset_t original_mask_{};
  pid_t command_ = 0;  // While it runs.
};

}  // namespace peakgate
