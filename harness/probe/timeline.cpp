#include "probe/timeline.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "probe/ledger.h"
#include "probe/record_writer.h"
#include "probe/sampler.h"

namespace peakgate::probe {

void Timeline::start() {
  log_context();
  sampler::sample(/*at_step_end=*/false);
}

void Timeline::mark(detail::Mark mark, const char* name) {
  using enum detail::Mark;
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

void Timeline::optimizer_stepped(const void* optimizer) {
  if (ledger::header().steps_are_marked) return;
  // An optimizer that steps twice with no step of the leader in between takes the lead.
  if (leading_optimizer_ == nullptr || optimizer == following_optimizer_) {
    leading_optimizer_ = optimizer;
  }
  if (optimizer != leading_optimizer_) {
    if (following_optimizer_ == nullptr) following_optimizer_ = optimizer;
    return;
  }
  following_optimizer_ = nullptr;
  finish_step();
  if (in_setup_) change_context([] {});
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
    if (phase_depth_++ >= kMaxPhaseDepth) return;
    record::PhaseName& kept = phases_[phase_depth_ - 1];
    kept = {};
    std::strncpy(kept.data(), name == nullptr ? "" : name, kept.size() - 1);
  });
}

void Timeline::end_phase() {
  if (phase_depth_ > 0) change_context([this] { --phase_depth_; });
}

void Timeline::begin_step() {
  ledger::header().steps_are_marked = true;
  if (in_setup_) change_context([] {});
  ++step_depth_;
}

void Timeline::end_step() {
  if (step_depth_ == 0) return;
  --step_depth_;
  finish_step();
}

void Timeline::finish_step() {
  // The stride grows with the run, so the log grows with the logarithm of the steps.
  constexpr std::int64_t kDenseSteps = 4096;
  const bool sampled = next_step_is_sampled();
  const std::int64_t steps = ++ledger::header().steps;
  ++steps_in_stretch_;
  if (!sampled) return;
  next_sampled_step_ = steps + std::max<std::int64_t>(1, steps / kDenseSteps);
  sampler::sample(/*at_step_end=*/true);
}

bool Timeline::next_step_is_sampled() const {
  // The first steps of each stretch, and then 32, 64..., keep the shape of a short phase or epoch
  // late in a long run.
  constexpr std::int64_t kFirstSteps = 16;
  return ledger::header().steps + 1 >= next_sampled_step_ || steps_in_stretch_ < kFirstSteps ||
         std::has_single_bit(static_cast<std::uint64_t>(steps_in_stretch_ + 1));
}

template <typename Change>
void Timeline::change_context(Change change) {
  const bool in_step = step_depth_ > 0;
  const int epoch_depth = epoch_depth_;
  // Phases inside steps are thinned with their steps, or they alone would fill the log.
  const bool is_thinned = in_step && !next_step_is_sampled();
  if (!is_thinned) sampler::sample(/*at_step_end=*/false);
  change();
  const bool epoch_changed = epoch_depth != epoch_depth_;
  if (is_thinned && !epoch_changed) return;
  if (is_thinned) sampler::sample(/*at_step_end=*/false);
  if (!in_step || epoch_changed) {
    sampler::end_stretch();
    steps_in_stretch_ = 0;
  }
  in_setup_ = false;
  log_context();
}

void Timeline::log_context() const {
  record::ContextEntry context{.setup = in_setup_,
                               .in_epoch = epoch_depth_ > 0,
                               .epoch = std::max(epochs_begun_, 1U) - 1,
                               .stretch = ledger::header().stretch};
  if (phase_depth_ > 0) context.phase = phases_[std::min(phase_depth_, kMaxPhaseDepth) - 1];
  record_writer::append(context);
}

}  // namespace peakgate::probe
