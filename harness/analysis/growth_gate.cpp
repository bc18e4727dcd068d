#include "analysis/growth_gate.h"

#include <algorithm>

namespace peakgate {
namespace {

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
    if (accepted.blocks_per_step < 0.9) accepted.blocks_per_step *= before / now;
    if (measured.blocks_per_step < accepted.blocks_per_step + 0.5) {
      accepted.bytes_per_step = std::llround(
          std::min(std::ceil(static_cast<double>(accepted.bytes_per_step) * before / now), 0x1p53));
    }
    return accepted;
  }

  void compare(const Finding& finding) {
    const Growth measured = Growth::of(finding);
    const Growth accepted = accepted_for(measured);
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
    // Accepted tensors may vary in size as the pool may, but one more a step is new growth.
    if (is_tensor_pool(finding.pool) && measured.blocks_per_step < accepted.blocks_per_step + 0.5) {
      const double share =
          baseline_.order.empty() ? tolerance.share : std::max(tolerance.share, 0.5);
      const bool is_same_order =
          baseline_.order == run_.order && run_.order != kAnyOrder && !is_shorter_;
      slope.allowed += Tolerance{.share = is_same_order ? tolerance.share : share}.allowance(
          accepted.bytes_per_step);
    }
    if (slope.excess() <= 0 && !is_worth_a_warning(measured, accepted)) return;
    if (is_view_of_leak(finding) || is_jitter(finding, accepted) || is_in_baselines_levels(finding))
      return;
    if (finding.is_garbage) {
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
    if (!terms_.is_python || measured.pool != "heap") return false;
    measured.shape = Shape::kAccumulation;
    const Bytes pile = baseline_.growth_like(measured).bytes_per_step;
    const Bytes drift = pile <= tolerance_of("heap").growth ? pile : 0;
    return measured.bytes_per_step >
           std::max(accepted.bytes_per_step, drift) + terms_.tolerances->of("heap").growth;
  }

  /// Over a few steps, an interpreter's own jitter makes such a slope.
  static bool is_jitter(const Finding& finding, const Growth& accepted) {
    constexpr double kLeastNewDrift = 8192;
    const double new_share =
        1 - (static_cast<double>(accepted.bytes_per_step) / finding.bytes_per_step);
    return finding.is_drift && static_cast<double>(finding.bytes) * new_share < kLeastNewDrift;
  }

  /// An interpreter's caches come and go on top of a leak, which then has teeth too.
  [[nodiscard]] bool is_view_of_leak(const Finding& pile) const {
    return pile.is_drift && pile.shape == Shape::kAccumulation &&
           std::ranges::any_of(process_.shapes.growth, [&](const Finding& leak) {
             return leak.shape == Shape::kLeak && leak.pool == pile.pool &&
                    leak.phase == pile.phase &&
                    leak.bytes_per_step +
                            static_cast<double>(terms_.tolerances->of(pile.pool).growth) >=
                        pile.bytes_per_step;
           });
  }

  /// A baseline may have the same climb under another name: as a warm-up that a shorter run does
  /// not see the end of, or, in format 1, as no shape at all.
  [[nodiscard]] bool is_in_baselines_levels(const Finding& finding) const {
    if (finding.shape != Shape::kLeak || run_.epochs.empty() || baseline_.epochs.empty())
      return false;
    const ByPool<Levels>& now = run_.epochs.back().pools;
    const ByPool<Levels>& before =
        baseline_.epochs[std::min(run_.epochs.size(), baseline_.epochs.size()) - 1].pools;
    if (!now.contains(finding.pool) || !before.contains(finding.pool)) return false;
    const Bytes rise = now.at(finding.pool).end.bytes - before.at(finding.pool).end.bytes;
    const Bytes noise = is_tensor_pool(finding.pool) ? 0 : finding.bytes / 8;
    if (is_shorter_)
      return rise <= noise && finding.bytes <= 2 * baseline_.leeway_of(finding.pool).warm_up;
    return baseline_.whole.empty() && now.at(finding.pool).end.bytes * 2 >= finding.bytes &&
           std::abs(rise) <= noise;
  }

  void look_for_ended_growth(const Growth& accepted) {
    const Bytes margin = tolerance_of(accepted.pool).growth;
    // A Python heap's slope comes and goes; what matters of it shows in the levels.
    if (accepted.bytes_per_step <= margin || (accepted.pool == "heap" && terms_.is_python)) return;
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

GrowthVerdicts compare_growth(const ProcessReport& process, const Profile& baseline,
                              const Terms& terms) {
  return GrowthGate(process, baseline, terms).run();
}

}  // namespace peakgate
