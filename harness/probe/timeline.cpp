#include "probe/timeline.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "probe/imports.h"
#include "probe/ledger/ages.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/lanes.h"
#include "probe/peak/stages.h"
#include "probe/record_writer.h"
#include "probe/sampler.h"
#include "probe/sites/site_sampling.h"

namespace peakgate::probe {
namespace {

record::PhaseName phase_name(const char* name) {
  record::PhaseName kept{};
  std::strncpy(kept.data(), name == nullptr ? "" : name, kept.size() - 1);
  return kept;
}

}  // namespace

void Timeline::start() {
  if (const char* limit = std::getenv(record::kStepLimitVariable); limit != nullptr) {
    step_limit_ = std::strtoll(limit, nullptr, 10);
  }
  is_trial_ = std::getenv(record::kTrialVariable) != nullptr;
  if (const char* size = std::getenv("WORLD_SIZE"); size != nullptr &&
                                                    std::strtol(size, nullptr, 10) > 1 &&
                                                    std::getenv(record::kAloneVariable) == nullptr)
    trial_.note_peers();
  log_context();
  sampler::sample();
}

void Timeline::mark(detail::Mark mark, const char* name) {
  using enum detail::Mark;
  if (in_teardown_) return;
  imports::abandon();
  take_over_from_found_phases();
  switch (mark) {
    case kEpochBegin:
      return begin_epoch();
    case kEpochEnd:
      return end_epoch();
    case kPhaseBegin:
      return begin_phase(name);
    case kPhaseEnd:
      return end_phase();
    case kStepBegin:
      return begin_step();
    case kStepEnd:
      return end_step();
  }
}

void Timeline::found_step(StepKind kind) {
  record::Header& header = counters::header();
  const bool is_training = kind == StepKind::kTraining || kind == StepKind::kPlainTraining;
  const bool is_beside_training = kind == StepKind::kSide && expects_training_;
  if (in_teardown_ || header.steps_are_marked || (is_beside_training && header.has_own_marks)) {
    return;
  }
  imports::abandon();
  header.has_trained |= is_training;
  stages::doubt_steps(is_beside_training && !header.has_trained);
  if (kind == StepKind::kPlainTraining && !header.has_own_marks) set_apart_unusual_work();
  finish_step();
  if (in_setup_ && is_training) change_context([] {});
  if (kind != StepKind::kLoad && !is_beside_training) check_step_limit(is_training);
}

void Timeline::found_phase(const char* name, EpochChange epoch) {
  if (in_teardown_ || counters::header().has_own_marks) return;
  change_context([&] { set_found_phase(name, epoch); });
}

void Timeline::revise_phase(const char* name, EpochChange epoch) {
  if (in_teardown_ || counters::header().has_own_marks) return;
  set_found_phase(name, epoch);
  revise(record::Revision::kStretch);
}

void Timeline::revise_to_start(const char* name) {
  if (in_teardown_ || counters::header().has_own_marks) return;
  in_setup_ = name == nullptr;
  epochs_begun_ = epoch_depth_ = phase_depth_ = 0;
  if (name != nullptr) set_found_phase(name, EpochChange::kNext);
  revise(record::Revision::kAll);
}

void Timeline::end_loading() {  // NOLINT(readability-make-member-function-const): it logs.
  if (!in_setup_ || counters::header().steps > 0) return;
  sampler::sample();
  ++counters::header().setup_samples;
}

void Timeline::begin_teardown() {
  if (in_teardown_) return;
  step_depth_ = 0;
  change_context([this] { in_teardown_ = true; });
}

/// What was found before the program's first own mark was set-up, unless it was training.
void Timeline::take_over_from_found_phases() {
  record::Header& header = counters::header();
  if (header.has_own_marks) return;
  if (!header.has_trained && (!in_setup_ || header.steps > 0)) revise_to_start(nullptr);
  epoch_depth_ = phase_depth_ = 0;
  header.has_own_marks = true;
  if (header.steps == 0) site_sampling::sample_densely();
}

void Timeline::set_found_phase(const char* name, EpochChange epoch) {
  if (epoch == EpochChange::kNext) ++epochs_begun_;
  epoch_depth_ = epoch != EpochChange::kBetween && epochs_begun_ > 0 ? 1 : 0;
  phase_depth_ = 1;
  phases_[0] = phase_name(name);
}

void Timeline::revise(record::Revision revision) {
  std::int64_t& steps = counters::header().steps;
  steps = revision == record::Revision::kAll ? 0 : steps - steps_in_stretch_;
  next_sampled_step_ = std::min(next_sampled_step_, steps + 1);
  steps_in_stretch_ = unsampled_steps_ = 0;
  log_context(revision);
}

/// Gives all since the last step a stretch of its own, if it was far more than a step's work.
void Timeline::set_apart_unusual_work() {
  const record::Amount work = lanes::tensor_work() - work_before_step_;
  // A stretch's first step may have its preparations in it.
  if (steps_in_stretch_ == 0 || !usual_work_.is_far_exceeded_by(work)) return;

  sampler::take_census_if_due();
  sampler::end_stretch_at_last_step();
  phases_[phase_depth_++] = phase_name("between_steps");
  log_context();
  sampler::sample(unsampled_steps_);
  sampler::take_census_if_due();
  sampler::end_stretch();
  --phase_depth_;
  steps_in_stretch_ = 0;
  log_context();
}

void Timeline::begin_epoch() {
  if (epoch_depth_ > 0) {
    ++epoch_depth_;
    return;
  }
  change_context([this] {
    epoch_depth_ = 1;
    if (epochs_begun_++ > 0) sampler::restart_epoch_peaks();
  });
}

void Timeline::end_epoch() {
  if (epoch_depth_ == 1) {
    change_context([this] { epoch_depth_ = 0; });
  } else if (epoch_depth_ > 1) {
    --epoch_depth_;
  }
}

void Timeline::begin_phase(const char* name) {
  change_context([&] {
    if (phase_depth_++ < kMaxPhaseDepth) phases_[phase_depth_ - 1] = phase_name(name);
  });
}

void Timeline::end_phase() {
  if (phase_depth_ > 0) change_context([this] { --phase_depth_; });
}

void Timeline::begin_step() {
  counters::header().steps_are_marked = true;
  if (in_setup_) change_context([] {});
  ++step_depth_;
}

void Timeline::end_step() {
  if (step_depth_ == 0) return;
  --step_depth_;
  stages::doubt_steps(false);
  finish_step();
  check_step_limit(phase_depth_ == 0 || std::strcmp(phases_[0].data(), "train") == 0);
}

void Timeline::finish_step() {
  // The stride grows with the run, so the log grows with the logarithm of the steps.
  constexpr std::int64_t kDenseSteps = 4096;
  const bool sampled = next_step_is_sampled();
  const std::int64_t steps = ++counters::header().steps;
  ++steps_in_stretch_;
  unsampled_steps_ = sampled ? 0 : unsampled_steps_ + 1;
  if (sampled) next_sampled_step_ = steps + std::max<std::int64_t>(1, steps / kDenseSteps);
  sampler::end_step(sampled);
  work_before_step_ = counters::header().tensor_work;
  if (steps == 1) {
    site_sampling::sample_densely();
    ages::end_first_step();
  }
  // Growth is measured from the first of these, and a process that is killed still has the last.
  if (std::has_single_bit(static_cast<std::uint64_t>(steps))) sampler::take_census();
}

/// The limit is on training steps, or in a program that has had none, on all steps.
void Timeline::check_step_limit(bool is_training) {
  record::Header& header = counters::header();
  if (is_training) ++training_steps_;
  const std::int64_t done = training_steps_ > 0 ? training_steps_ : header.steps;
  if (is_trial_ ? !trial_.is_over_after(done) : step_limit_ == 0 || done < step_limit_) return;
  if (is_trial_ && training_steps_ > 0 && !trial_.has_validated())
    record_writer::append_fact("no validation", "");
  header.reached_step_limit = true;
  begin_teardown();
}

bool Timeline::next_step_is_sampled() const {
  // The first steps of each stretch, and then 32, 64..., keep the shape of a short phase or epoch
  // late in a long run.
  constexpr std::int64_t kFirstSteps = 16;
  return counters::header().steps + 1 >= next_sampled_step_ || steps_in_stretch_ < kFirstSteps ||
         std::has_single_bit(static_cast<std::uint64_t>(steps_in_stretch_ + 1));
}

template <typename Change>
void Timeline::change_context(Change change) {
  const bool in_step = step_depth_ > 0;
  const int epoch_depth = epoch_depth_;
  // Phases inside steps are thinned with their steps, or they alone would fill the log.
  const bool is_thinned = in_step && !next_step_is_sampled();
  if (!is_thinned) sampler::sample();
  if (is_trial_ && training_steps_ > 0 && phase_depth_ > 0)
    trial_.note_phase(phases_[0].data(), training_steps_);
  change();
  const bool epoch_changed = epoch_depth != epoch_depth_;
  if (is_thinned && !epoch_changed) return;
  if (is_thinned) sampler::sample();
  if (!in_step || epoch_changed) {
    in_teardown_ ? sampler::take_census() : sampler::take_census_if_due();
    sampler::end_stretch();
    steps_in_stretch_ = unsampled_steps_ = 0;
  }
  in_setup_ &= in_teardown_;
  log_context();
}

void Timeline::log_context(record::Revision revision) const {
  record::ContextEntry context{.setup = in_setup_,
                               .in_epoch = epoch_depth_ > 0,
                               .teardown = in_teardown_,
                               .revision = revision,
                               .epoch = std::max(epochs_begun_, 1U) - 1,
                               .stretch = counters::header().stretch};
  if (phase_depth_ > 0) context.phase = phases_[std::min(phase_depth_, kMaxPhaseDepth) - 1];
  record_writer::append(context);
}

}  // namespace peakgate::probe
