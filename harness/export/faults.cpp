#include "export/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/roles.h"
#include "export/peak_text.h"
#include "export/phrases.h"
#include "support/units.h"

namespace peakgate {
namespace {

using Place = std::pair<std::string, std::string>;  // A process and a pool.

template <typename Entry>
std::map<Place, std::vector<Entry>> by_place(const std::vector<Entry>& entries) {
  std::map<Place, std::vector<Entry>> grouped;
  for (const Entry& entry : entries) grouped[{entry.process, entry.pool}].push_back(entry);
  return grouped;
}

Fault fault_at(const Place& place, const std::vector<Comparison>& comparisons,
               const std::vector<Finding>& findings) {
  Fault fault{.process = place.first, .pool = place.second};
  // The comparison that is shown need not be the one that carries the sites.
  const auto take = [&](const Attribution& cause) {
    if (fault.cause.sites.empty()) fault.cause.sites = cause.sites;
    if (fault.cause.holder.empty()) fault.cause.holder = cause.holder;
    if (fault.cause.advice.empty()) fault.cause.advice = cause.advice;
  };
  for (const Comparison& shown : telling(comparisons)) {
    std::optional<Comparison>& own = shown.measure == Measure::kGrowth ? fault.growth : fault.level;
    if (!own) own = shown;
    if (fault.shape == Shape::kNone) fault.shape = shown.shape;
    take(shown.cause);
  }
  std::ranges::for_each(comparisons, take, &Comparison::cause);
  const auto finding = comparisons.empty()
                           ? findings.begin()
                           : std::ranges::find(findings, fault.shape, &Finding::shape);
  if (finding == findings.end()) return fault;
  fault.finding = *finding;
  fault.shape = finding->shape;
  take(finding->cause);
  return fault;
}

}  // namespace

std::vector<Fault> faults_of(const RunResult& run, Verb verb) {
  std::vector<Place> places;
  places.reserve(run.judgement.regressions.size());
  for (const Comparison& one : run.judgement.regressions)
    places.emplace_back(one.process, one.pool);
  for (const Finding& one : further_findings(run, verb)) {
    if (is_growth(one.shape)) places.emplace_back(one.process, one.pool);
  }
  const auto fatal = std::ranges::find_if(run.out_of_memory, &OutOfMemoryEvent::fatal);
  if (fatal != run.out_of_memory.end() && (is_cause_pool(fatal->pool) || places.empty()))
    places.emplace(places.begin(), fatal->process, fatal->pool);
  auto regressions = by_place(run.judgement.regressions);
  auto findings = by_place(run.findings());
  std::vector<Fault> faults;
  std::set<Place> seen;
  for (const Place& place : places) {
    if (seen.insert(place).second)
      faults.push_back(fault_at(place, regressions[place], findings[place]));
  }
  if (fatal != run.out_of_memory.end() && fatal->account && !faults.empty()) {
    Attribution& cause = faults.front().cause;
    if (cause.sites.empty()) cause.sites = fatal->cause.sites;
    if (!fatal->cause.advice.empty()) cause.advice = fatal->cause.advice;
  }
  return faults;
}

std::string headline_of(const Fault& fault, const std::string& device) {
  const std::string memory = in_words(fault.pool, fault.process, device);
  const std::optional<Comparison>& failure = fault.level ? fault.level : fault.growth;
  const std::string most =
      failure && !failure->kind.empty() && failure->kind != name_of(Kind::kOther)
          ? ", most in " + what_grew(*failure)
          : "";
  if (fault.level) {
    // The peak of the whole run, which comes next, may have risen by less.
    const bool is_in_validation = fault.level->phase == kValidationPhase && !is_growth(fault.shape);
    return fmt::format("{} grew by {}{}{}", memory, format_size(fault.size()),
                       is_in_validation ? " in validation" : "", most);
  }
  Bytes rate = fault.finding ? Growth::of(*fault.finding).bytes_per_step : 0;
  if (fault.growth) rate = fault.growth->measured;
  if (rate == 0) return memory + " ran out";
  return fmt::format("{} {} by {} a step{}", memory, is_tensor_pool(fault.pool) ? "grow" : "grows",
                     amount(fault.pool, rate), most);
}

std::optional<Fault> caution_of(const RunResult& run) {
  const std::vector<Comparison>& all = run.forgiven.empty() ? run.judgement.warnings : run.forgiven;
  if (all.empty()) return std::nullopt;
  const Place place{all.front().process, all.front().pool};
  return fault_at(place, by_place(all)[place], {});
}

std::vector<Finding> further_findings(const RunResult& run, Verb verb) {
  std::set<std::tuple<std::string, std::string, Shape>> compared;
  for (const auto* list : {&run.judgement.regressions, &run.judgement.warnings}) {
    for (const Comparison& one : *list) compared.emplace(one.process, one.pool, one.shape);
  }
  std::vector<Finding> findings = run.findings();
  const bool has_cause = !findings.empty() && is_cause_pool(findings.front().pool);
  std::erase_if(findings, [&](const Finding& one) {
    const bool is_news = is_growth(one.shape) &&
                         (has_gated_growth(one.pool) || (!has_cause && has_gated_levels(one.pool)));
    return compared.contains({one.process, one.pool, one.shape}) ||
           (verb != Verb::kRun && !is_news);
  });
  return findings;
}

std::vector<Forecast> shown_forecasts(const RunResult& run) {
  std::vector<Forecast> shown;
  std::set<Place> seen;
  for (const Forecast& forecast : run.forecasts) {
    if (run.outcome != Outcome::kOutOfMemory && forecast.is_worth_showing() &&
        seen.emplace(forecast.process, forecast.pool).second)
      shown.push_back(forecast);
  }
  return shown;
}

Peaks highest_peaks(const RunResult& run) {
  std::map<std::string, Bytes> highest;
  const auto add = [&](const std::string& pool, Bytes peak) {
    const bool is_device = is_device_pool(pool) && is_tensor_pool(pool);
    Bytes& most = highest[std::string(is_device ? kCudaFamily : pool_family(pool))];
    most = std::max(most, peak);
  };
  for (const ProcessReport& process : run.processes) {
    for (const EpochSummary& epoch : process.epochs) {
      for (const auto& [pool, levels] : epoch.pools) add(pool, levels.peak.bytes);
    }
  }
  for (const Comparison& late : run.judgement.regressions) {
    if (late.phase == kTeardownPhase && role_kind(late.process) != kTreeRole)
      add(late.pool, late.measured);
  }
  const auto of = [&](const char* family) {
    return highest.contains(family) ? format_size(highest.at(family)) : "";
  };
  return {of(kCudaFamily), of(kReservedFamily), of(kCpuPool), of(kHeapPool)};
}

}  // namespace peakgate
