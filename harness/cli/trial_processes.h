// Runs trials side by side. Each has a process of its own, since a supervisor takes every child of
// its process for its command's.
#pragma once

#include <csignal>
#include <map>

#include "cli/plan.h"
#include "storage/recording_file.h"
#include "support/blocked_signals.h"
#include "support/temporary_folder.h"

namespace peakgate {

/// While it lives, a signal that would end peakgate ends the trials instead. No Supervisor may live
/// beside it.
class TrialProcesses {
 public:
  struct Ended {
    std::size_t key = 0;
    RecordedRun run;
    std::string output;  // The end of the program's, with its secrets masked.
    bool was_alone = true;
  };

  TrialProcesses();
  ~TrialProcesses();
  TrialProcesses(const TrialProcesses&) = delete;
  TrialProcesses& operator=(const TrialProcesses&) = delete;

  void start(std::size_t key, const Job& job);

  /// For the next that ends; one must be running. Throws what its process threw.
  Ended wait();

  [[nodiscard]] std::size_t running() const { return running_.size(); }
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

 private:
  [[nodiscard]] std::filesystem::path file(std::size_t key, const char* suffix) const;
  [[nodiscard]] int work(std::size_t key, const Job& job) const;

  TemporaryFolder folder_{TemporaryFolder::Medium::kDisk};
  sigset_t watched_;
  std::optional<BlockedSignals> blocked_;
  std::map<pid_t, Ended> running_;
  bool was_interrupted_ = false;
};

}  // namespace peakgate
