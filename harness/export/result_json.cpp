#include "export/result_json.h"

#include <cmath>
#include <set>

#include "export/phrases.h"
#include "export/status.h"
#include "storage/composition_json.h"
#include "storage/fit_json.h"
#include "storage/pool_json.h"
#include "storage/profile_json.h"
#include "storage/result_file.h"
#include "storage/site_json.h"

namespace peakgate {
namespace {

Json moment_to_json(const Moment& moment) {
  return {{"epoch", moment.epoch}, {"phase", moment.phase}, {"step", moment.step}};
}

Json finding_to_json(const Finding& finding, bool with_stacks) {
  Json json{{"shape", name_of(finding.shape)},
            {"pool", finding.pool},
            {"process", finding.process},
            {"epoch", finding.epoch},
            {"phase", finding.phase},
            {"bytes", finding.bytes},
            {"bytes_per_step", Growth::of(finding).bytes_per_step},
            {"blocks", finding.blocks},
            {"blocks_per_step", Growth::of(finding).blocks_per_step}};
  if (!finding.excused_by.empty()) json["excused_by"] = finding.excused_by.front();
  if (finding.is_drift()) json["drift"] = true;
  if (finding.is_garbage()) json["garbage"] = true;
  if (finding.is_open) json["open"] = true;
  if (finding.is_contained) json["contained"] = true;
  if (!finding.held_through.empty()) json["held_through"] = finding.held_through;
  add_cause(json, finding.cause, with_stacks);
  return json;
}

/// One fault fails many epochs, so only the first in each process and pool has its stacks.
Json regressions_to_json(const std::vector<Comparison>& regressions) {
  std::set<std::pair<std::string, std::string>> seen;
  return array_of(regressions, [&](const Comparison& regression) {
    Json json = comparison_to_json(regression);
    json["kind"] = regression.kind;
    json["module"] = regression.module;
    add_cause(json, regression.cause, seen.emplace(regression.process, regression.pool).second);
    return json;
  });
}

Json curve_to_json(const Curve& curve) {
  Json pools = Json::object();
  for (const auto& [pool, readings] : curve.pools) {
    pools[pool] = {{"peak", array_of(readings, &Reading::peak)},
                   {"end", array_of(readings, &Reading::end)}};
    if (is_cause_pool(pool)) pools[pool]["blocks"] = array_of(readings, &Reading::blocks);
  }
  return {{"step", array_of(curve.marks, &Curve::Mark::step)},
          {"epoch", array_of(curve.marks, &Curve::Mark::epoch)},
          {"phase", array_of(curve.marks, &Curve::Mark::phase)},
          {"pools", std::move(pools)}};
}

/// By role.
std::map<std::string, Json> epoch_peaks_to_json(const RunResult& run) {
  std::map<std::string, Json> roles;
  for (const ProcessReport& process : run.processes) roles[process.role()] = Json::object();
  for (const Comparison& peak : run.judgement.epoch_peaks) {
    roles[peak.process][peak.pool].push_back({{"epoch", peak.epoch},
                                              {"baseline", peak.baseline},
                                              {"measured", peak.measured},
                                              {"shift", peak.shift},
                                              {"allowed", peak.allowed}});
  }
  return roles;
}

Json out_of_memory_to_json(const OutOfMemoryEvent& event) {
  Json live = Json::object();
  for (const auto& [pool, held] : event.live) {
    live[pool] = {{"bytes", held.bytes}};
    if (is_cause_pool(pool)) live[pool]["blocks"] = held.blocks;
  }
  Json json{{"pool", event.pool}, {"process", event.process}};
  json.update(moment_to_json(event.moment));
  json.update({{"stage", event.stage},
               {"module", event.module},
               {"fatal", event.fatal},
               {"requested", or_null(event.requested)},
               {"limit", or_null(event.limit)},
               {"tree_resident", or_null(event.tree_resident)},
               {"live", live}});
  if (const std::optional<CardAccount>& account = event.account) {
    json["account"] = {{"tensors", account->tensors},
                       {"cached", account->cached},
                       {"in_graphs", account->in_graphs},
                       {"other", account->other},
                       {"elsewhere", or_null(account->elsewhere)},
                       {"free", or_null(account->free)},
                       {"fragmented", account->is_fragmented}};
    add_cause(json["account"], event.cause, /*with_stacks=*/true);
  }
  return json;
}

Json ranks_to_json(const std::optional<Ranks>& ranks) {
  if (!ranks) return {};
  return {{"job", ranks->job}, {"world_size", ranks->world_size}, {"measured", ranks->measured}};
}

Json virtual_gpu_to_json(const std::optional<VirtualRun>& run) {
  if (!run) return {};
  return {{"name", run->gpu.card.name},
          {"count", run->gpu.count},
          {"memory", run->gpu.card.memory},
          {"context", run->gpu.card.context},
          {"missing", run->missing}};
}

Json made_up_to_json(const std::optional<VirtualRun>& run) {
  if (!run) return Json::array();
  return array_of(run->made_up, [](const MadeUp& place) {
    return Json{{"file", place.file}, {"line", place.line}, {"what", place.what}};
  });
}

Json run_to_json(const RunResult& run, const Result& result) {
  const Provenance& provenance = result.provenance;
  const auto command_of = [&](std::vector<std::string> arguments) {
    if (!arguments.empty()) arguments.insert(arguments.begin(), provenance.program);
    return arguments;
  };
  const std::vector<Remark> notes = warnings_and_notes_of(run);
  std::map<std::string, Json> epoch_peaks = epoch_peaks_to_json(run);
  const auto process_to_json = [&](const ProcessReport& process) {
    Json gated = profile_to_json(process.profile, /*with_places=*/true);
    gated["findings"] = array_of(process.shapes.growth, [](Finding growth) {
      keep_telling_sites(growth.cause.sites);
      return finding_to_json(growth, /*with_stacks=*/false);
    });
    return Json{
        {"role", process.role()},
        {"sources", {{"epochs", process.sources.epochs}, {"steps", process.sources.steps}}},
        {"start", process.start},
        {"epochs", epochs_to_json(process.epochs)},
        {"epoch_peaks", std::move(epoch_peaks.at(process.role()))},
        {"peaks", compositions_to_json(process.profile.peaks, /*in_full=*/true)},
        {"baseline_peaks", compositions_to_json(run.expected_peaks_of(process), /*in_full=*/false)},
        {"curve", curve_to_json(process.curve)},
        {"gated", std::move(gated)}};
  };
  const auto change_to_json = [](const EnvironmentChange& change) {
    return Json{{"key", change.key}, {"baseline", change.baseline}, {"measured", change.measured}};
  };
  return {{"name", run.name},
          {"variant", run.variant},
          {"device", run.device},
          {"simulated", run.is_simulated()},
          {"virtual_gpu", virtual_gpu_to_json(run.virtual_run)},
          {"made_up", made_up_to_json(run.virtual_run)},
          {"verdict", name_of(run.judgement.verdict)},
          {"status", words_for(status_of(run, result.verb)).name},
          {"outcome", name_of(run.outcome)},
          {"reason", run.judgement.reason.text},
          {"reason_key", run.judgement.reason.empty() ? "" : run.judgement.reason.key},
          {"measured", run.was_measured},
          {"garbled", run.is_garbled},
          {"has_baseline", run.has_baseline},
          {"canary", run.canary},
          {"command", run.command},
          {"ranks", ranks_to_json(run.ranks)},
          {"folder", provenance.folder},
          {"reproduce", command_of(run.to_reproduce)},
          {"record", command_of(run.to_record)},
          {"notes", array_of(notes, &Remark::text)},
          {"note_keys", array_of(notes, &Remark::key)},
          {"environment", run.environment},
          {"packages", run.packages},
          {"batch", run.batch},
          {"training_steps", run.training_steps()},
          {"environment_changes", array_of(run.environment_changes, change_to_json)},
          {"unmeasured", run.unmeasured},
          {"contexts", run.contexts},
          {"out_of_memory", array_of(run.out_of_memory, out_of_memory_to_json)},
          {"room", room_to_json(run.room)},
          {"forecasts", array_of(run.forecasts, forecast_to_json)},
          {"findings", array_of(run.findings(),
                                [](const Finding& finding) {
                                  return finding_to_json(finding, is_growth(finding.shape) ||
                                                                      finding.bytes >= (1 << 20));
                                })},
          {"excused", array_of(run.excused(),
                               [](const Finding& finding) {
                                 return finding_to_json(finding, /*with_stacks=*/false);
                               })},
          {"regressions", regressions_to_json(run.judgement.regressions)},
          {"warnings", regressions_to_json(run.judgement.warnings)},
          {"forgiven", regressions_to_json(run.forgiven)},
          {"improvements", array_of(run.judgement.improvements, comparison_to_json)},
          {"processes", array_of(run.processes, process_to_json)},
          {"trees",
           array_of(run.trees, [](const Profile& tree) { return profile_to_json(tree, true); })}};
}

}  // namespace

Json comparison_to_json(const Comparison& comparison) {
  return {{"pool", comparison.pool},
          {"process", comparison.process},
          {"epoch", comparison.epoch},
          {"phase", comparison.phase},
          {"measure", name_of(comparison.measure)},
          {"shape", name_of(comparison.shape)},
          {"whole", comparison.is_whole},
          {"baseline", comparison.baseline},
          {"measured", comparison.measured},
          {"shift", comparison.shift},
          {"allowed", comparison.allowed}};
}

Json forecast_to_json(const Forecast& forecast) {
  return {{"pool", forecast.pool},
          {"process", forecast.process},
          {"shape", name_of(forecast.shape)},
          {"phase", forecast.phase},
          {"capacity", forecast.capacity.bytes},
          {"capacity_source", forecast.capacity.source},
          {"epoch_steps", or_null(forecast.epoch_steps)},
          {"start", forecast.start},
          {"bytes_per_step", std::llround(std::ceil(forecast.bytes_per_step))},
          {"steps", forecast.steps},
          {"peak", forecast.peak},
          {"shown", forecast.is_worth_showing()},
          {"runs_out", forecast.runs_out ? moment_to_json(*forecast.runs_out) : Json()}};
}

Json result_document(const Result& result) {
  const Provenance& provenance = result.provenance;
  const auto if_known = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"format", kResultFormat},
          {"verb", result.fit ? "fit" : name_of(result.verb)},
          {"verdict", name_of(result.verdict())},
          {"time", if_known(provenance.time)},
          {"commit", if_known(provenance.commit)},
          {"commit_time", if_known(provenance.commit_time)},
          {"dirty", provenance.is_dirty},
          {"fit", result.fit ? fit_to_json(*result.fit) : Json()},
          {"pools", pool_table_to_json()},
          {"runs",
           array_of(result.runs, [&](const RunResult& run) { return run_to_json(run, result); })}};
}

std::string result_to_json(const Result& result) {
  return to_readable_text(result_document(result));
}

}  // namespace peakgate
