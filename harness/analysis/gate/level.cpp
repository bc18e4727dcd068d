#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "analysis/gate/rules.h"

namespace peakgate {
namespace {

constexpr Threshold kTeardownRise{
    1 << 20,
    "The teardown is judged from {size} above the training's end, which has been judged itself."};
constexpr Threshold kNews{25,
                          "A failure of the whole run is listed if it is {n}% above those before "
                          "it, since what is kept fails every later phase."};
constexpr Threshold kWorthKeeping{
    5,
    "An improvement is told from its allowance and {n}% of the pool's peak, in a run of the same "
    "length; less is not worth a new baseline."};
constexpr std::array kThresholds{kTeardownRise, kNews, kWorthKeeping};

/// One phase of a baseline's epoch, or that epoch itself.
struct Twin {
  int epoch = 0;
  const ByPool<Levels>* pools = nullptr;
};

/// The twins of a phase, by epoch.
using Visits = std::vector<Twin>;

constexpr const char* kWholeEpoch = "";

class LevelGate {
 public:
  LevelGate(const Profile& run, const Profile& baseline, const Terms& terms, bool is_rank,
            bool is_whole, LevelVerdicts& verdicts)
      : role_(run.role),
        run_(is_whole ? run.whole : run.epochs),
        baseline_(is_whole ? baseline.whole : baseline.epochs),
        terms_(terms),
        allowances_(run, baseline, terms),
        is_rank_(is_rank),
        is_whole_(is_whole),
        has_imports_apart_(!baseline.whole.empty()),
        verdicts_(verdicts) {
    for (int i = 0; i < std::ssize(baseline_); ++i) {
      visits_[kWholeEpoch].push_back({i, &baseline_[i].pools});
      for (const PhaseSummary& phase : baseline_[i].phases)
        visits_[phase.name].push_back({i, &phase.pools});
    }
    for (const auto& [phase, visits] : visits_) {
      for (const Twin& twin : visits) {
        for (const auto& [pool, levels] : *twin.pools) {
          peaks_[{phase, pool}].emplace(levels.peak.bytes, twin);
          if (phase != kImportsPhase) peaks_[{kAnywhere, pool}].emplace(levels.peak.bytes, twin);
        }
      }
    }
  }

  void run() {
    if (baseline_.empty()) return;
    for (int i = 0; i < std::ssize(run_); ++i) {
      for (const Measure measure : kLevelMeasures) compare_epoch(i, measure);
    }
    if (is_whole_ && !run_.empty()) {
      compare_teardown();
      keep_news();
    }
    std::ranges::move(failures_, std::back_inserter(verdicts_.regressions));
  }

 private:
  static constexpr const char* kAnywhere = "\n";

  /// What is kept from one phase on fails all the later ones, and may have failed a fine figure.
  void keep_news() {
    std::ranges::stable_sort(failures_, {}, [&](const Comparison& one) {
      const auto& places = run_[one.epoch].places;
      // `unmarked` lies before, between and after the others.
      const bool is_last = one.phase == kUnmarkedPhase || one.phase == kTeardownPhase;
      return std::pair(one.epoch, is_last ? places.size() : places.at(one.phase));
    });
    ByPool<Bytes> told;
    const auto is_old_news = [&](const Comparison& one) {
      Bytes& most = told[one.phase == kImportsPhase ? kImportsPhase + one.pool : one.pool];
      const Bytes before = std::exchange(most, std::max(most, one.rise()));
      return one.rise() <= before + (before / (100 / kNews.value));
    };
    std::ranges::for_each(verdicts_.regressions, is_old_news);
    std::vector<Comparison> news;
    std::ranges::remove_copy_if(failures_, std::back_inserter(news), is_old_news);
    failures_ = std::move(news);
  }

  void compare_teardown() {
    const PhaseSummary* teardown = run_[0].find_phase(kTeardownPhase);
    if (teardown == nullptr) return;
    for (const auto& [pool, levels] : teardown->pools) {
      Comparison at =
          place(static_cast<int>(run_.size()) - 1, kTeardownPhase, pool, Measure::kPeak);
      // What is there when the training ends has been judged, and is no news.
      const bool stands_out =
          !run_.back().pools.contains(pool) ||
          levels.peak.bytes > run_.back().pools.at(pool).end.bytes + kTeardownRise.value;
      if (stands_out && (compare(at, levels, kTeardownPhase) || compare(at, levels, kWholeEpoch)))
        file(at);
    }
  }

  [[nodiscard]] Comparison place(int epoch, const std::string& phase, const std::string& pool,
                                 Measure measure) const {
    return {.pool = pool,
            .process = role_,
            .epoch = epoch,
            .phase = phase,
            .measure = measure,
            .is_whole = is_whole_};
  }

  void compare_epoch(int index, Measure measure) {
    const EpochSummary& epoch = run_[index];
    ByPool<Comparison> owners;  // The phase in which the epoch's own figure was reached.
    std::set<std::string> settled;
    for (const PhaseSummary& phase : epoch.phases) {
      if (is_whole_ && phase.name == kTeardownPhase) continue;
      for (const auto& [pool, levels] : phase.pools) {
        Comparison at = place(index, phase.name, pool, measure);
        const bool is_compared = is_comparable(at) && compare(at, levels, phase.name);
        const bool has_failed = is_compared && file(at);
        if (is_outer_phase(phase.name) || !epoch.pools.contains(pool)) continue;
        const bool owns = levels[measure].bytes == epoch.pools.at(pool)[measure].bytes;
        if (has_failed || (owns && is_compared)) settled.insert(pool);
        if (owns && (measure == Measure::kEnd || !owners.contains(pool))) owners[pool] = at;
      }
    }
    compare_epochs_own(index, measure, owners, settled);
  }

  /// Only a figure that no phase has `settled` can fail.
  void compare_epochs_own(int index, Measure measure, const ByPool<Comparison>& owners,
                          const std::set<std::string>& settled) {
    for (const auto& [pool, levels] : run_[index].pools) {
      const auto owner = owners.find(pool);
      Comparison at =
          place(index, owner == owners.end() ? kUnmarkedPhase : owner->second.phase, pool, measure);
      if (!compare(at, levels, kWholeEpoch)) continue;
      if (!settled.contains(pool)) file(at);
      if (owner != owners.end() && at.excess() > 0)
        at.allowed = std::max(at.allowed, owner->second.allowed);
      if (measure == Measure::kPeak && !is_whole_) verdicts_.epoch_peaks.push_back(at);
    }
  }

  /// The line between steps and `between_steps` moves with the size of a step, and what follows a
  /// run's last step is neither.
  [[nodiscard]] bool is_comparable(const Comparison& at) const {
    const auto index = static_cast<std::size_t>(at.epoch);
    const bool had_gaps =
        baseline_[std::min(index, baseline_.size() - 1)].find_phase(kBetweenStepsPhase) != nullptr;
    if (at.phase == kTrainPhase && had_gaps)
      return run_[index].find_phase(kBetweenStepsPhase) != nullptr;
    const bool outruns_baseline = index + 1 >= baseline_.size() && index + 1 < run_.size();
    return at.phase != kBetweenStepsPhase ||
           (had_gaps && at.measure == Measure::kPeak && !outruns_baseline);
  }

  /// Fills in `at`, against the first of its twins that passes it, or else against the first.
  bool compare(Comparison& at, const Levels& levels, const std::string& phase) const {
    if (!is_judged(at)) return false;
    const Figure& figure = levels[at.measure];
    std::optional<Comparison> first;
    for (const Twin& twin : twins_of(at, figure, phase)) {
      if (!twin.pools->contains(at.pool)) continue;
      at.set(twin.pools->at(at.pool)[at.measure], figure,
             allowances_.of(at, *twin.pools, twin.epoch));
      const ByPool<Levels>& of_epoch = baseline_[twin.epoch].pools;
      if (answers_to_epoch(at) && of_epoch.contains(at.pool))
        at.allowed = std::max(at.allowed, of_epoch.at(at.pool).peak.bytes + figure.apart());
      if (at.excess() <= 0 && first) first->allowed = at.allowed;
      if (!first) first = at;
      if (at.excess() <= 0) break;
    }
    if (first) at = *first;
    return first.has_value();
  }

  /// A rank's communication threads free their start-up buffers when they get to it. A loader
  /// with workers shuffles before its first step, and one with none in that step.
  [[nodiscard]] bool answers_to_epoch(const Comparison& at) const {
    if (is_rank_ && at.phase == kSetupPhase && is_tensor_pool(at.pool)) return true;
    return terms_.has_first_workers && !is_whole_ &&
           (at.phase == kSetupPhase || at.phase == kBetweenStepsPhase);
  }

  [[nodiscard]] bool is_judged(const Comparison& at) const {
    if (is_whole_ && !terms_.is_same_software && (at.phase == kImportsPhase || at.pool == kRssPool))
      return false;
    // The printing of an error takes more heap than the fine figures allow.
    const bool is_sure =
        at.measure == Measure::kPeak && (is_whole_ || !is_judged_above_start(at.pool));
    return !terms_.is_partial || is_sure;
  }

  [[nodiscard]] Visits twins_of(const Comparison& at, const Figure& figure,
                                const std::string& phase) const {
    const auto visits = visits_.find(phase);
    const auto peaks = peaks_.find({phase, at.pool});
    if (visits == visits_.end() || peaks == peaks_.end()) return {};
    const Visits& all = visits->second;
    auto nearest =
        std::min(std::ranges::lower_bound(all, at.epoch, {}, &Twin::epoch), all.end() - 1);
    if (nearest != all.begin() && nearest->epoch - at.epoch > at.epoch - nearest[-1].epoch)
      --nearest;
    Visits twins{*nearest};
    // A last epoch ends in its own way.
    const bool is_last = at.epoch + 1 == std::ssize(run_);
    if (is_last && run_.size() != baseline_.size()) twins.push_back(all.back());
    if (!is_last && nearest != all.begin() && nearest->epoch + 1 == std::ssize(baseline_))
      twins.push_back(nearest[-1]);
    if (at.measure != Measure::kPeak) return twins;

    if (terms_.is_partial && phase != kImportsPhase)
      twins.push_back(peaks_.at({kAnywhere, at.pool}).rbegin()->second);
    if (allowances_.is_reordered()) twins.push_back(peaks->second.rbegin()->second);
    const Bytes margin = terms_.tolerances->of(at.pool, terms_.is_python).allowance(figure.bytes);
    const auto same = peaks->second.lower_bound(figure.bytes - margin);
    if (same != peaks->second.end() && same->first <= figure.bytes + margin)
      twins.push_back(same->second);
    return twins;
  }

  /// Files a comparison as a regression, an improvement or neither. Returns true for the first.
  bool file(const Comparison& at) {
    if (at.excess() > 0) {
      failures_.push_back(at);
      return true;
    }
    const bool is_like_for_like = allowances_.has_same_steps() && !terms_.is_partial &&
                                  (has_imports_apart_ || !is_judged_above_start(at.pool));
    const auto& [highest, twin] =
        *peaks_.at({at.phase == kImportsPhase && is_whole_ ? kImportsPhase : kAnywhere, at.pool})
             .rbegin();
    const Bytes worth_keeping =
        std::max(at.allowance(), (is_whole_ ? highest : twin.pools->at(at.pool).peak.real) /
                                     (100 / kWorthKeeping.value));
    if (is_like_for_like && -at.rise() > worth_keeping) {
      Comparison& best = verdicts_.improvements[at.pool];
      if (at.rise() < best.rise()) best = at;
    }
    return false;
  }

  const std::string& role_;
  const Epochs& run_;
  const Epochs& baseline_;
  const Terms& terms_;
  Allowances allowances_;
  bool is_rank_;
  bool is_whole_;
  bool has_imports_apart_;
  LevelVerdicts& verdicts_;
  std::map<std::string, Visits> visits_;
  std::map<std::pair<std::string, std::string>, std::map<Bytes, Twin>>
      peaks_;  // By phase and pool.
  std::vector<Comparison> failures_;
};

}  // namespace

const Rule kLevelRule{"level", "Each peak and end stays within its allowance of the baseline's.",
                      R"(
This holds for every epoch and phase in training, and with larger allowances for the whole run. It
needs no step or shape, and nothing excuses it. A figure is held to its like in the baseline's epoch
of the same number, or in the last, or in the nearest that has its phase. A phase that is in none
answers to its epoch. A peak also passes if the baseline had that peak in another epoch, since a
checkpoint may go by the clock.)",
                      kThresholds};

LevelVerdicts compare_levels(const Profile& run, const Profile& baseline, const Terms& terms,
                             bool is_rank) {
  LevelVerdicts verdicts;
  for (const bool is_whole : {false, true})
    LevelGate(run, baseline, terms, is_rank, is_whole, verdicts).run();
  return verdicts;
}

}  // namespace peakgate
