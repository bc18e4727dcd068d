#pragma once

#include <array>
#include <cstdint>

#include "peakgate/marks.h"
#include "record/layout.h"

namespace peakgate::probe {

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

  /// Stands in for step marks in a program that has none. With several optimizers, one of them
  /// leads, so that one iteration is one step.
  void optimizer_stepped(const void* optimizer);

 private:
  static constexpr int kMaxPhaseDepth = 16;

  void begin_epoch();
  void end_epoch();
  void begin_phase(const char* name);
  void end_phase();
  void begin_step();
  void end_step();

  void finish_step();
  [[nodiscard]] bool next_step_is_sampled() const;
  template <typename Change>
  void change_context(Change change);
  void log_context() const;

  bool in_setup_ = true;
  std::uint32_t epochs_begun_ = 0;
  int epoch_depth_ = 0;
  int step_depth_ = 0;
  int phase_depth_ = 0;
  std::array<record::PhaseName, kMaxPhaseDepth> phases_{};
  std::int64_t steps_in_stretch_ = 0;
  std::int64_t next_sampled_step_ = 1;
  const void* leading_optimizer_ = nullptr;
  const void* following_optimizer_ = nullptr;  // The first other one since the leader stepped.
};

}  // namespace peakgate::probe
