#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/measurement.h"
#include "record/entries.h"
#include "runner/origins.h"

namespace peakgate {

/// The stacks, censuses and peak steps in one process's log. Each `add` returns false for a damaged
/// entry.
class SiteRecord {
 public:
  bool add(const record::FileEntry& entry);
  bool add(const record::FrameEntry& entry);
  bool add(const record::CallEntry& entry);
  bool add(const record::StackEntry& entry);
  bool add(const record::SiteEntry& entry);
  bool add(const record::TensorEntry& entry);
  bool add(const record::PeakStepEntry& entry);
  void end_census(std::size_t sample);

  /// A census between samples is kept only until the next, or until its stretch ends.
  void end_provisional_census() { provisional_ = std::exchange(sites_, {}); }
  void drop_provisional_census() { provisional_.clear(); }
  void confirm_provisional_census(std::size_t sample);

  /// `first_stretch` is the probe's number for the trace's first.
  [[nodiscard]] std::vector<Census> censuses(const Trace& trace, std::uint32_t first_stretch,
                                             record::Accelerator accelerator,
                                             Origins& source) const;

  /// `modules` has the paths, by address.
  [[nodiscard]] std::map<record::Slot, PeakStep> peak_steps(
      const std::map<std::uint64_t, std::string>& modules, Origins& source) const;

 private:
  /// Of a stack that has frames. Each is read once.
  const std::shared_ptr<const Origin>& origin_of(std::uint32_t stack, Origins& source) const;

  struct Stack {
    std::vector<std::uint32_t> frames;
    std::uint64_t digest = 0;
  };
  struct Count {
    std::size_t sample = 0;
    std::vector<record::SiteEntry> sites;
  };

  std::vector<std::string> files_;
  std::vector<record::FrameEntry> frames_;
  std::vector<std::uint32_t> calls_;
  std::vector<Stack> stacks_;
  std::vector<record::SiteEntry> sites_;
  std::vector<record::SiteEntry> provisional_;
  std::vector<Count> counts_;
  std::vector<record::TensorEntry> tensors_;
  std::map<record::Slot, std::pair<bool, std::vector<record::TensorEntry>>> peak_steps_;
  mutable std::vector<std::shared_ptr<const Origin>> origins_;
  mutable std::vector<Origins::Call*> known_calls_;
};

}  // namespace peakgate
