#pragma once

#include <span>

#include "analysis/measurement.h"
#include "record/entries.h"

namespace peakgate {

struct LoggedSample {
  std::size_t context = 0;
  record::SampleEntry entry;
};

/// Gives each of a record's samples an interval of the trace, and its phase and place in the run.
/// Call the methods in this order. `completed` says that what follows the last mark is teardown.
class IntervalLayout {
 public:
  IntervalLayout(std::span<const record::ContextEntry> contexts,
                 std::span<const LoggedSample> samples, bool has_marks)
      : contexts_(contexts), samples_(samples), has_marks_(has_marks) {}

  void add_intervals(Trace& trace, std::size_t setup_samples) const;
  void place_unnamed_intervals(Trace& trace, bool completed) const;

  /// Nothing marks the end of a plain loop's epoch, so its `end` is at its last step. After the
  /// run's last step, the program's locals may already be gone.
  void place_gaps_of_plain_loop(Trace& trace, bool completed, bool has_passes) const;

 private:
  std::span<const record::ContextEntry> contexts_;
  std::span<const LoggedSample> samples_;
  bool has_marks_;
};

}  // namespace peakgate
