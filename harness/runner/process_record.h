#pragma once

#include <optional>
#include <vector>

#include "analysis/measurement.h"
#include "record/reader.h"
#include "runner/facts.h"
#include "runner/interval_layout.h"
#include "runner/lookout.h"
#include "runner/site_record.h"

namespace peakgate {

/// One process's record, read and turned into a trace.
class ProcessRecord {
 public:
  /// For a process that did not reach its exit, the header's counters close the last interval.
  /// With no `log`, it is damaged.
  ProcessRecord(const record::Header& header, const std::optional<std::vector<std::uint8_t>>& log);

  [[nodiscard]] const record::Header& header() const { return header_; }
  [[nodiscard]] std::string name_of(record::Slot slot) const;
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }
  /// Its own, or those that were found for it.
  [[nodiscard]] bool has_marks() const { return has_marks_; }
  [[nodiscard]] Bytes largest_tensor_peak() const;
  /// In any pool, less what it imported or inherited.
  [[nodiscard]] Bytes largest_own_peak() const;
  [[nodiscard]] bool is_training() const { return has_marks() || header_.used_tensors; }

  /// It did the steps that were asked for, or exited with 0 and not through _exit in mid-epoch.
  [[nodiscard]] bool ended_well() const;

  /// Whether no further step was finished after the last refused request, but for the one that
  /// unwinding the stack closes.
  [[nodiscard]] bool ended_at_refusal() const;

  /// Drops all that followed the last refused request, and marks that as fatal.
  void cut_at_refusal();

  /// Gives the last interval the `rss` that the runner saw before it killed the process.
  void set_last_resident(Bytes bytes);

  /// For a process that did not reach its exit: what the runner last saw of it, if that is news.
  void take_last_sighting(const Sighting& sighting);

  /// `completed` says that what follows the last mark is teardown.
  [[nodiscard]] Trace to_trace(bool completed) const;

  /// `trace` is this record's.
  [[nodiscard]] std::vector<Census> censuses(const Trace& trace, Origins& origins) const {
    return sites_.censuses(trace, contexts_.front().stretch, header_.accelerator, origins);
  }
  [[nodiscard]] ByPool<PeakStep> peak_steps(Origins& origins) const;
  [[nodiscard]] std::vector<OutOfMemoryEvent> refusals(const Trace& trace) const;

  Role role;

 private:
  struct Refusal {
    std::size_t sample = 0;
    record::OutOfMemoryEntry entry;
  };

  void add(const record::ContextEntry& entry);
  void add(const record::ReadingEntry& entry);
  void add(const record::ImportEntry& entry);
  void add(const record::SampleEntry& entry);
  void add(const record::HeldEntry& entry);
  void add(const record::OutOfMemoryEntry& entry);
  void add(const record::FactEntry& entry);
  void add(const record::CensusEntry& entry);
  template <typename SiteEntry>
  void add(const SiteEntry& entry) {
    is_damaged_ = !sites_.add(entry);
  }
  void revise(const record::ContextEntry& entry);
  [[nodiscard]] Sources sources() const;
  void close_from_header();

  record::Header header_;
  bool is_damaged_ = false;
  bool is_cut_ = false;
  bool has_marks_ = false;
  Facts facts_;
  SiteRecord sites_;
  std::vector<record::ContextEntry> contexts_;
  std::vector<LoggedSample> samples_;
  std::map<record::Slot, Reading> pending_;
  std::map<record::Slot, Held> imported_;
  std::map<record::Slot, std::vector<Reading>> readings_;
  std::map<std::uint32_t, std::vector<record::HeldEntry>> held_;  // By the probe's stretch number.
  std::vector<Refusal> refusals_;
};

}  // namespace peakgate
