#include "analysis/gate.h"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>

#include "analysis/by_role.h"
#include "analysis/coverage.h"
#include "analysis/cuda_numbering.h"
#include "analysis/site_growth.h"

namespace peakgate {
namespace {

/// The phase in which an epoch's own figure was reached.
std::string phase_of_figure(const EpochSummary& epoch, const std::string& pool, Measure measure) {
  const auto figure = measure == Measure::kPeak ? &Levels::peak : &Levels::end;
  std::string name = kUnmarkedPhase;
  for (const PhaseSummary& phase : epoch.phases) {
    if (phase.name == kSetupPhase || !phase.pools.contains(pool)) continue;
    if (phase.pools.at(pool).*figure != epoch.pools.at(pool).*figure) continue;
    name = phase.name;
    if (measure == Measure::kPeak) break;
  }
  return name;
}

/// Compares one process with its baseline, and adds what it finds to a judgement.
class ProcessGate {
 public:
  ProcessGate(const ProcessReport& process, const Profile& baseline, const Tolerances& tolerances,
              Judgement& judgement)
      : process_(process), baseline_(baseline), tolerances_(tolerances), judgement_(judgement) {}

  void run() {
    for (const Finding& growth : process_.shapes.growth) compare_growth(growth);
    for (const Growth& accepted : baseline_.growth) look_for_ended_growth(accepted);
    line_up_suspects();
    for (std::size_t i = 0; i < process_.profile.epochs.size(); ++i) {
      const EpochSummary& expected = baseline_.epochs[std::min(i, baseline_.epochs.size() - 1)];
      for (const auto& [pool, level] : process_.start) {
        compare_epoch(static_cast<int>(i), expected, pool, Measure::kPeak);
        compare_epoch(static_cast<int>(i), expected, pool, Measure::kEnd);
      }
    }
    for (const auto& [pool, improvement] : improvements_) {
      judgement_.improvements.push_back(improvement);
    }
  }

 private:
  void compare_growth(const Finding& finding) {
    const Growth measured = Growth::of(finding);
    const Growth accepted = baseline_.growth_like(measured);
    const Tolerance tolerance = tolerances_.of(finding.pool);
    Bytes allowed = accepted.bytes_per_step + tolerance.growth;
    // Accepted tensors may vary in size as the pool may, but one more a step is new growth.
    if (is_tensor_pool(finding.pool) && measured.blocks_per_step < accepted.blocks_per_step + 0.5) {
      allowed += Tolerance{.share = tolerance.share}.allowance(accepted.bytes_per_step);
    }
    if (measured.bytes_per_step <= allowed || is_view_of_leak(finding)) return;
    // Over a few steps, an interpreter's own jitter makes such a slope.
    constexpr double kLeastNewDrift = 8192;
    const double new_share =
        1 - (static_cast<double>(accepted.bytes_per_step) / finding.bytes_per_step);
    if (finding.is_drift && static_cast<double>(finding.bytes) * new_share < kLeastNewDrift) return;
    new_growth_.push_back(finding);
    judgement_.regressions.push_back({.pool = finding.pool,
                                      .process = process_.role(),
                                      .epoch = finding.epoch,
                                      .phase = finding.phase,
                                      .measure = Measure::kGrowth,
                                      .shape = finding.shape,
                                      .baseline = accepted.bytes_per_step,
                                      .measured = measured.bytes_per_step,
                                      .allowed = allowed});
  }

  /// An interpreter's caches come and go on top of a leak, which then has teeth too.
  [[nodiscard]] bool is_view_of_leak(const Finding& pile) const {
    return pile.is_drift && pile.shape == Shape::kAccumulation &&
           std::ranges::any_of(process_.shapes.growth, [&](const Finding& leak) {
             return leak.shape == Shape::kLeak && leak.pool == pile.pool &&
                    leak.phase == pile.phase &&
                    leak.bytes_per_step + static_cast<double>(tolerances_.of(pile.pool).growth) >=
                        pile.bytes_per_step;
           });
  }

  void look_for_ended_growth(const Growth& accepted) {
    const Bytes margin = tolerances_.of(accepted.pool).growth;
    // A Python heap's slope comes and goes; what matters of it shows in the levels.
    if (accepted.bytes_per_step <= margin ||
        (accepted.pool == "heap" && !process_.shapes.drift.empty()))
      return;
    if (process_.profile.growth_like(accepted).bytes_per_step > 0) return;
    improvements_[accepted.pool] = {.pool = accepted.pool,
                                    .process = process_.role(),
                                    .phase = accepted.phase,
                                    .measure = Measure::kGrowth,
                                    .shape = accepted.shape,
                                    .baseline = accepted.bytes_per_step,
                                    .allowed = accepted.bytes_per_step + margin};
  }

  void compare_epoch(int index, const EpochSummary& expected, const std::string& pool,
                     Measure measure) {
    const EpochSummary& epoch = process_.profile.epochs[index];
    bool a_phase_failed = false;
    for (const PhaseSummary& phase : epoch.phases) {
      const PhaseSummary* twin = expected.find_phase(phase.name);
      // A new phase answers to its epoch's figures.
      if (twin == nullptr || !is_comparable(phase.name, index, expected, measure)) continue;
      if (auto comparison = compare(phase.pools, twin->pools, pool, measure)) {
        comparison->epoch = index;
        comparison->phase = phase.name;
        // Communication threads free their start-up buffers when they get to it.
        if (process_.is_rank && phase.name == kSetupPhase && expected.pools.contains(pool)) {
          comparison->allowed = std::max(comparison->allowed, expected.pools.at(pool).peak);
        }
        a_phase_failed |= file(*comparison) && phase.name != kSetupPhase;
      }
    }
    if (auto comparison = compare(epoch.pools, expected.pools, pool, measure)) {
      comparison->epoch = index;
      comparison->phase = phase_of_figure(epoch, pool, measure);
      if (measure == Measure::kPeak) judgement_.epoch_peaks.push_back(*comparison);
      if (!a_phase_failed) file(*comparison);
    }
  }

  /// The line between steps and `between_steps` moves with the size of a step, and what follows a
  /// run's last step is neither.
  [[nodiscard]] bool is_comparable(const std::string& phase, std::size_t index,
                                   const EpochSummary& expected, Measure measure) const {
    const std::vector<EpochSummary>& epochs = process_.profile.epochs;
    if (phase == kTrainPhase && expected.find_phase(kBetweenStepsPhase) != nullptr) {
      return epochs[index].find_phase(kBetweenStepsPhase) != nullptr;
    }
    const bool outruns_baseline = index + 1 >= baseline_.epochs.size() && index + 1 < epochs.size();
    return phase != kBetweenStepsPhase || (measure == Measure::kPeak && !outruns_baseline);
  }

  [[nodiscard]] std::optional<Comparison> compare(const ByPool<Levels>& measured,
                                                  const ByPool<Levels>& expected,
                                                  const std::string& pool, Measure measure) const {
    if (!measured.contains(pool) || !expected.contains(pool)) return std::nullopt;
    const auto figure = measure == Measure::kPeak ? &Levels::peak : &Levels::end;
    const Bytes base = is_judged_above_start(pool) ? process_.start.at(pool) : 0;
    const Bytes before = expected.at(pool).*figure;
    const Bytes now = measured.at(pool).*figure;
    const Bytes allowed = before + allowances_.of(expected, pool, figure);
    return Comparison{.pool = pool,
                      .process = process_.role(),
                      .measure = measure,
                      .baseline = base + before,
                      .measured = base + now,
                      .allowed = base + allowed};
  }

  /// Files a comparison as a regression, an improvement or neither. Returns true for the first.
  bool file(Comparison comparison) {
    if (comparison.excess() > 0) {
      comparison.shape = shape_behind(comparison);
      judgement_.regressions.push_back(comparison);
      return true;
    }
    const Bytes saved = comparison.baseline - comparison.measured;
    if (saved > comparison.allowed - comparison.baseline) {
      Comparison& best = improvements_[comparison.pool];
      if (saved > best.baseline - best.measured) best = comparison;
    }
    return false;
  }

  /// The first shape that is large enough to account for the rise, and could reach its phase.
  [[nodiscard]] Shape shape_behind(const Comparison& regression) const {
    const auto accounts_for_it = [&](const Finding& finding) {
      if (finding.pool != regression.pool || regression.phase == kSetupPhase) return false;
      const bool is_in_phase = finding.phase == regression.phase;
      if (finding.shape == Shape::kSpike &&
          (!is_in_phase || regression.measure != Measure::kPeak)) {
        return false;
      }
      if (finding.is_contained && !is_in_phase) return false;
      return finding.bytes * 4 >= regression.measured - regression.baseline;
    };
    const auto found = std::ranges::find_if(suspects_, accounts_for_it);
    return found == suspects_.end() ? Shape::kNone : found->shape;
  }

  void line_up_suspects() {
    const auto is_new_warning = [&](const Finding& finding) {
      return std::ranges::any_of(new_growth_, [&](const Finding& growth) {
        return std::tie(growth.pool, growth.phase, growth.shape) ==
               std::tie(finding.pool, finding.phase, finding.shape);
      });
    };
    suspects_ = process_.shapes.findings;
    std::ranges::stable_sort(suspects_, {}, [&](const Finding& finding) {
      return std::tuple(!is_new_warning(finding), is_growth(finding.shape),
                        finding.shape == Shape::kPlateau, -finding.bytes);
    });
    suspects_.insert(suspects_.end(), new_growth_.begin(), new_growth_.end());
  }

  const ProcessReport& process_;
  const Profile& baseline_;
  const Tolerances& tolerances_;
  Judgement& judgement_;
  Allowances allowances_{baseline_, tolerances_};
  std::vector<Finding> new_growth_;
  std::vector<Finding> suspects_;  // The likeliest first.
  ByPool<Comparison> improvements_;
};

}  // namespace

Judgement judge(const std::vector<ProcessReport>& processes, Baseline baseline,
                const Tolerances& tolerances) {
  Judgement judgement;
  const ByRole measured(processes);
  for (Profile& expected : baseline.processes) {
    const ProcessReport* process = measured[expected.role];
    if (process == nullptr) continue;
    expected = with_cuda_numbered_as(expected, process->profile.pools());
    const std::size_t others = judgement.regressions.size();
    ProcessGate(*process, expected, tolerances, judgement).run();
    attribute(std::span(judgement.regressions).subspan(others), *process, expected);
  }
  std::ranges::stable_sort(judgement.regressions, {}, [](const Comparison& regression) {
    return std::tuple(!is_cause_pool(regression.pool), -regression.excess(),
                      regression.phase == kSetupPhase);
  });

  judgement.reason = missing_from_run(processes, baseline);
  if (judgement.reason.empty() && !judgement.regressions.empty()) {
    judgement.verdict = Verdict::kRegression;
    return judgement;
  }
  if (judgement.reason.empty()) judgement.reason = missing_from_baseline(processes, baseline);
  if (judgement.reason.empty()) {
    judgement.verdict = Verdict::kPass;
  } else {
    judgement.improvements.clear();  // A run that did less is not a better one.
  }
  return judgement;
}

}  // namespace peakgate
