#pragma once

#include <array>
#include <cstdint>

#include "peakgate/marks.h"
#include "probe/trial.h"
#include "probe/usual_work.h"
#include "record/entries.h"

namespace peakgate::probe {

// The Python hooks pass these by number.
enum class EpochChange : std::uint8_t { kSame, kNext, kBetween };
enum class StepKind : std::uint8_t {
  kTraining,
  kPlainTraining,  // With nothing else to go by, so that other work may lie in it.
  kSide,           // Of validation or inference, or perhaps a part of a training step.
  kLoad,           // A loader worker's.
};

/// Where the process is among its epochs, phases and steps, and which moments get a sample.
///
/// Every epoch and phase boundary is sampled, so their peaks are exact. Steps are thinned as the
/// run grows; a sample's peak covers the steps that were skipped. Unbalanced marks are tolerated.
/// Not thread-safe: reach it through Session.
class Timeline {
 public:
  /// Logs the starting levels.
  void start();

  void mark(detail::Mark mark, const char* name);

  /// Stands in for step marks in a program that has none.
  void found_step(StepKind kind);

  // These three stand in for epoch and phase marks, until the program makes a mark of its own.

  void found_phase(const char* name, EpochChange epoch);

  /// The open stretch was really this phase, and its steps so far were none.
  void revise_phase(const char* name, EpochChange epoch);

  /// All before the open stretch was set-up. So is that stretch, if `name` is null.
  void revise_to_start(const char* name);

  /// An optimizer exists, so side steps are not the program's work.
  void expect_training() { expects_training_ = true; }

  /// Ends set-up for a program that turns out to have no steps.
  void end_loading();

  /// The program's work is over, and later marks are ignored.
  void begin_teardown();

  Trial& trial() { return trial_; }

 private:
  static constexpr int kMaxPhaseDepth = 16;

  void begin_epoch();
  void end_epoch();
  void begin_phase(const char* name);
  void end_phase();
  void begin_step();
  void end_step();

  void take_over_from_found_phases();
  void set_found_phase(const char* name, EpochChange epoch);
  void revise(record::Revision revision);
  void set_apart_unusual_work();
  void finish_step();
  void check_step_limit(bool is_training);
  [[nodiscard]] bool next_step_is_sampled() const;
  template <typename Change>
  void change_context(Change change);
  void log_context(record::Revision revision = record::Revision::kNone) const;

  bool in_setup_ = true;
  bool in_teardown_ = false;
  bool expects_training_ = false;
  std::uint32_t epochs_begun_ = 0;
  int epoch_depth_ = 0;
  int step_depth_ = 0;
  int phase_depth_ = 0;
  std::array<record::PhaseName, kMaxPhaseDepth> phases_{};
  std::int64_t steps_in_stretch_ = 0;
  std::int64_t next_sampled_step_ = 1;
  std::int64_t unsampled_steps_ = 0;
  std::int64_t training_steps_ = 0;
  std::int64_t step_limit_ = 0;
  bool is_trial_ = false;
  Trial trial_;
  record::Amount work_before_step_;
  UsualWork usual_work_;
};

}  // namespace peakgate::probe
