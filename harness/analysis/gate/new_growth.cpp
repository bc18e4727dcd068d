#include <algorithm>

#include "analysis/gate/rules.h"

namespace peakgate {
namespace {

constexpr Threshold kOneMore{50,
                             "Accepted tensors may vary in size as their pool may, but {n}% of a "
                             "tensor more a step is new growth."};
constexpr Threshold kReordered{
    50,
    "Where steps of many sizes come in another order, their slope may be {n}% steeper by chance."};
constexpr Threshold kEveryStep{90,
                               "Growth of under {n}% of a block a step may come once an epoch, so "
                               "it is steeper in a shorter epoch."};
constexpr std::array kThresholds{kOneMore, kReordered, kEveryStep};

std::int64_t most_steps_in_an_epoch(const Profile& profile, const std::string& name) {
  std::int64_t most = 0;
  for (const EpochSummary& epoch : profile.epochs) {
    if (const PhaseSummary* phase = epoch.find_phase(name)) most = std::max(most, phase->steps);
  }
  return most;
}

class GrowthGate {
 public:
  GrowthGate(const ProcessReport& process, const Profile& baseline, const Terms& terms)
      : process_(process), run_(process.profile), baseline_(baseline), terms_(terms) {}

  GrowthVerdicts run() {
    for (const Finding& growth : process_.shapes.growth) compare(growth);
    if (!is_shorter_) {
      for (const Growth& accepted : baseline_.growth) look_for_ended_growth(accepted);
    }
    return std::move(verdicts_);
  }

 private:
  [[nodiscard]] Tolerance tolerance_of(const std::string& pool) const {
    return terms_.tolerances->of(pool, terms_.is_python);
  }

  [[nodiscard]] Growth accepted_for(Growth measured) const {
    // A pile looks like a leak in a run that ends before it is first freed.
    if (terms_.is_partial || (run_.epochs.size() == 1 && baseline_.epochs.size() > 1)) {
      measured.shape = Shape::kAccumulation;
    }
    Growth accepted = baseline_.growth_like(measured);
    // The same bytes an epoch are more a step where an epoch has fewer steps.
    const auto before = static_cast<double>(most_steps_in_an_epoch(baseline_, measured.phase));
    const auto now = static_cast<double>(most_steps_in_an_epoch(run_, measured.phase));
    if (terms_.is_partial || now == 0 || now >= before) return accepted;
    if (accepted.blocks_per_step < kEveryStep.value / 100.0)
      accepted.blocks_per_step *= before / now;
    if (measured.blocks_per_step < accepted.blocks_per_step + (kOneMore.value / 100.0)) {
      accepted.bytes_per_step = std::llround(
          std::min(std::ceil(static_cast<double>(accepted.bytes_per_step) * before / now), 0x1p53));
    }
    return accepted;
  }

  void compare(const Finding& finding) {
    if (pool_of(finding.pool).may_be_absent && !terms_.baseline->knows(finding.pool)) return;
    const Growth measured = Growth::of(finding);
    Growth accepted = accepted_for(measured);
    if (finding.is_between_steps) {
      Growth elsewhere = measured;
      elsewhere.phase = kBetweenStepsPhase;
      accepted =
          std::ranges::max(accepted, baseline_.growth_like(elsewhere), {}, &Growth::bytes_per_step);
    }
    // Its slope is in whole things a step, and the other pools have the bytes.
    if (is_limited_pool(finding.pool) &&
        measured.blocks_per_step <= accepted.blocks_per_step * (1 + (kOneMore.value / 100.0)))
      return;
    const Tolerance tolerance = tolerance_of(finding.pool);
    Comparison slope{.pool = finding.pool,
                     .process = run_.role,
                     .epoch = finding.epoch,
                     .phase = finding.phase,
                     .measure = Measure::kGrowth,
                     .shape = finding.shape,
                     .baseline = accepted.bytes_per_step,
                     .measured = measured.bytes_per_step,
                     .allowed = accepted.bytes_per_step + tolerance.growth};
    if (is_tensor_pool(finding.pool) &&
        measured.blocks_per_step < accepted.blocks_per_step + (kOneMore.value / 100.0)) {
      const double share = baseline_.order.empty()
                               ? tolerance.share
                               : std::max(tolerance.share, kReordered.value / 100.0);
      const bool is_same_order =
          baseline_.order == run_.order && run_.order != kAnyOrder && !is_shorter_;
      slope.allowed += Tolerance{.share = is_same_order ? tolerance.share : share}.allowance(
          accepted.bytes_per_step);
    }
    if (slope.excess() <= 0 && !is_worth_a_warning(measured, accepted)) return;
    for (const GrowthExcuse* excuse : kGrowthExcuses) {
      if (!excuse->applies({finding, accepted, process_, baseline_, terms_, is_shorter_})) continue;
      verdicts_.excused.emplace_back(finding).excused_by = {std::string(excuse->rule.name)};
      keep_telling_sites(verdicts_.excused.back().cause.sites);
      return;
    }
    if (finding.is_garbage()) {
      verdicts_.garbage.push_back(slope);
    } else if (slope.excess() <= 0) {
      verdicts_.warnings.push_back(slope);
    } else {
      verdicts_.regressions.push_back(slope);
      verdicts_.new_growth.push_back(finding);
    }
  }

  /// One cache that empties turns an interpreter's drift from a leak into a pile, so both count.
  [[nodiscard]] bool is_worth_a_warning(Growth measured, const Growth& accepted) const {
    if (!terms_.is_python || measured.pool != kHeapPool) return false;
    measured.shape = Shape::kAccumulation;
    const Bytes pile = baseline_.growth_like(measured).bytes_per_step;
    const Bytes drift = pile <= tolerance_of(kHeapPool).growth ? pile : 0;
    return measured.bytes_per_step >
           std::max(accepted.bytes_per_step, drift) + terms_.tolerances->of(kHeapPool).growth;
  }

  void look_for_ended_growth(const Growth& accepted) {
    const Bytes margin = tolerance_of(accepted.pool).growth;
    // A Python heap's slope comes and goes; what matters of it shows in the levels.
    if (accepted.bytes_per_step <= margin || (accepted.pool == kHeapPool && terms_.is_python))
      return;
    if (run_.growth_like(accepted).bytes_per_step > 0) return;
    verdicts_.improvements[accepted.pool] = {.pool = accepted.pool,
                                             .process = run_.role,
                                             .phase = accepted.phase,
                                             .measure = Measure::kGrowth,
                                             .shape = accepted.shape,
                                             .baseline = accepted.bytes_per_step,
                                             .allowed = accepted.bytes_per_step + margin};
  }

  const ProcessReport& process_;
  const Profile& run_;
  const Profile& baseline_;
  const Terms& terms_;
  bool is_shorter_ = main_steps(run_.epochs).second < main_steps(baseline_.epochs).second;
  GrowthVerdicts verdicts_;
};

}  // namespace

const Rule kNewGrowthRule{
    "new_growth", "Growth that the baseline lacks fails, however small the rise in level.", R"(
It fails from one 4-byte tensor a step, 256 bytes of a C++ heap, or 1 KiB of a Python heap, which is
1 GB in a million steps. A baseline that has growth accepts it at that size. A Python heap that is
256 bytes a step steeper gets a warning, if a line has gained more than it did for the baseline and
no other growth has failed. Descriptors and shared mappings fail if they come half as fast again.)",
    kThresholds};

GrowthVerdicts compare_growth(const ProcessReport& process, const Profile& baseline,
                              const Terms& terms) {
  return GrowthGate(process, baseline, terms).run();
}

}  // namespace peakgate
