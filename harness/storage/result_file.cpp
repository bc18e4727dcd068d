#include "storage/result_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/roles.h"
#include "analysis/sentences.h"
#include "analysis/sites/site_growth.h"
#include "storage/composition_json.h"
#include "storage/fit_json.h"
#include "storage/json_field.h"
#include "storage/pool_json.h"
#include "storage/profile_json.h"
#include "storage/recording_file.h"
#include "storage/site_json.h"
#include "support/error.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

/// A value of a later release becomes `unknown`.
template <typename Enum>
Enum named(const JsonField& field, Enum last, Enum unknown) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name_of(static_cast<Enum>(i)) == field.text()) return static_cast<Enum>(i);
  }
  return unknown;
}

Shape read_shape(const JsonField& field) { return named(field, Shape::kPlateau, Shape::kNone); }

std::optional<std::int64_t> count_or_null(const JsonField& field) {
  return field.is_null() ? std::nullopt : std::optional(field.count());
}

Moment read_moment(const JsonField& field) {
  return {.epoch = field["epoch"].index(),
          .phase = field["phase"].text(),
          .step = field["step"].integer()};
}

Finding read_finding(const JsonField& field) {
  Finding finding{.shape = read_shape(field["shape"]),
                  .pool = field["pool"].text(),
                  .process = field["process"].text(),
                  .epoch = field["epoch"].index(),
                  .phase = field["phase"].text(),
                  .bytes = field["bytes"].integer(),
                  .blocks = field["blocks"].integer(),
                  .bytes_per_step = field["bytes_per_step"].number()};
  finding.blocks_per_step = field.or_empty("blocks_per_step", &JsonField::number);
  finding.held_through = field.or_empty("held_through", &JsonField::text);
  finding.is_contained = field.or_empty("contained", &JsonField::flag);
  if (const auto value = field.find("excused_by")) finding.excused_by = {value->text()};
  for (const auto& [key, rule] : {std::pair("garbage", kGarbageRule), {"drift", kDriftRule}}) {
    if (field.or_empty(key, &JsonField::flag)) finding.excused_by.emplace_back(rule);
  }
  finding.is_open = field.or_empty("open", &JsonField::flag);
  finding.cause = read_cause(field);
  return finding;
}

Comparison read_figures(const JsonField& field) {
  return {.epoch = field["epoch"].index(),
          .baseline = field["baseline"].integer(),
          .measured = field["measured"].integer(),
          .shift = field.or_empty("shift", &JsonField::integer),
          .allowed = field["allowed"].integer()};
}

Comparison read_comparison(const JsonField& field) {
  Comparison comparison = read_figures(field);
  comparison.pool = field["pool"].text();
  comparison.process = field["process"].text();
  comparison.phase = field["phase"].text();
  comparison.measure = named(field["measure"], Measure::kGrowth, Measure::kPeak);
  comparison.shape = read_shape(field["shape"]);
  comparison.is_whole = field.or_empty("whole", &JsonField::flag);
  comparison.kind = field.or_empty("kind", &JsonField::text);
  comparison.module = field.or_empty("module", &JsonField::text);
  if (field.find("sites")) comparison.cause = read_cause(field);
  return comparison;
}

Judgement read_judgement(const JsonField& run) {
  Judgement judgement{.verdict = named(run["verdict"], Verdict::kUnjudged, Verdict::kUnjudged),
                      .reason = read_remark(run, "reason"),
                      .regressions = run["regressions"].each(read_comparison),
                      .warnings = run.each_of("warnings", read_comparison),
                      .improvements = run["improvements"].each(read_comparison)};
  // The first release wrote no keys, and a history needs this one.
  if (judgement.reason.key.empty() && judgement.reason.text.starts_with("no baseline"))
    judgement.reason.key = say::kNoBaseline.key;
  for (const JsonField& process : run["processes"].items()) {
    for (const auto& [pool, epochs] : process["epoch_peaks"].members()) {
      for (Comparison& peak : epochs.each(read_figures)) {
        peak.pool = pool;
        peak.process = process["gated"]["role"].text();
        judgement.epoch_peaks.push_back(std::move(peak));
      }
    }
  }
  return judgement;
}

std::vector<Remark> read_notes(const JsonField& run) {
  const std::vector<std::string> keys = run.each_of("note_keys", &JsonField::text);
  std::vector<Remark> notes;
  for (const JsonField& note : run["notes"].items())
    notes.push_back({notes.size() < keys.size() ? keys[notes.size()] : "", note.text()});
  return notes;
}

/// Without the program, which is the result's.
std::vector<std::string> read_arguments(const JsonField& command) {
  std::vector<std::string> words = command.each(&JsonField::word);
  if (!words.empty()) words.erase(words.begin());
  return words;
}

Curve read_curve(const JsonField& field) {
  Curve curve;
  const std::vector<JsonField> steps = field["step"].items();
  const auto column = [&](const JsonField& array) {
    std::vector<JsonField> items = array.items();
    if (items.size() != steps.size()) array.refuse("must be as long as 'step'");
    return items;
  };
  const std::vector<JsonField> epochs = column(field["epoch"]);
  const std::vector<JsonField> phases = column(field["phase"]);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    curve.marks.push_back({steps[i].count(), epochs[i].index(), phases[i].text()});
  }
  for (const auto& [pool, series] : field["pools"].members()) {
    std::vector<Reading>& readings = curve.pools[pool];
    readings.resize(steps.size());
    for (const auto& [key, member] : {std::pair("peak", &Reading::peak),
                                      {"end", &Reading::end},
                                      {"blocks", &Reading::blocks}}) {
      const std::optional<JsonField> array = series.find(key);
      if (!array) continue;
      const std::vector<JsonField> values = column(*array);
      for (std::size_t i = 0; i < values.size(); ++i) readings[i].*member = values[i].integer();
    }
  }
  return curve;
}

ProcessReport read_process(const JsonField& field) {
  ProcessReport process{.epochs = read_epochs(field["epochs"]),
                        .profile = read_profile(field["gated"]),
                        .curve = read_curve(field["curve"])};
  for (const auto& [pool, bytes] : field["start"].members()) process.start[pool] = bytes.count();
  if (const auto sources = field.find("sources")) {
    process.sources = {.epochs = (*sources)["epochs"].text(), .steps = (*sources)["steps"].text()};
  }
  process.profile.peaks = field.or_empty("peaks", read_compositions);
  process.garbage.sure = process.profile.leeway_of(kHeapPool).garbage;
  for (const SiteFigure& figure : process.profile.sites) {
    if (figure.measure == Measure::kGrowth) continue;
    std::vector<SiteLevels>& all = process.site_levels;
    if (all.empty() || std::tie(all.back().pool, all.back().phase, all.back().measure) !=
                           std::tie(figure.pool, figure.phase, figure.measure)) {
      all.push_back({.pool = figure.pool, .phase = figure.phase, .measure = figure.measure});
    }
    all.back().held.sites.push_back(site_of(figure));
  }
  process.shapes.growth = field["gated"]["findings"].each(read_finding);
  return process;
}

OutOfMemoryEvent read_out_of_memory(const JsonField& field) {
  OutOfMemoryEvent event{.pool = field["pool"].text(),
                         .process = field["process"].text(),
                         .moment = read_moment(field),
                         .fatal = field["fatal"].flag(),
                         .limit = count_or_null(field["limit"]),
                         .tree_resident = count_or_null(field["tree_resident"])};
  event.stage = field.or_empty("stage", &JsonField::text);
  event.module = field.or_empty("module", &JsonField::text);
  if (const auto requested = field.find("requested")) event.requested = requested->bits();
  for (const auto& [pool, live] : field["live"].members()) {
    event.live[pool].bytes = live["bytes"].count();
    if (const auto blocks = live.find("blocks")) event.live[pool].blocks = blocks->count();
  }
  if (const auto account = field.find("account")) {
    event.account = {.tensors = (*account)["tensors"].count(),
                     .cached = (*account)["cached"].count(),
                     .in_graphs = (*account)["in_graphs"].count(),
                     .other = (*account)["other"].count(),
                     .elsewhere = count_or_null((*account)["elsewhere"]),
                     .free = count_or_null((*account)["free"]),
                     .is_fragmented = (*account)["fragmented"].flag()};
    event.cause = read_cause(*account);
  }
  return event;
}

Forecast read_forecast(const JsonField& field) {
  Forecast forecast{.pool = field["pool"].text(),
                    .process = field["process"].text(),
                    .shape = read_shape(field["shape"]),
                    .phase = field["phase"].text(),
                    .capacity = {field["capacity"].integer(), field["capacity_source"].text()},
                    .start = field["start"].integer(),
                    .bytes_per_step = field["bytes_per_step"].number(),
                    .epoch_steps = count_or_null(field["epoch_steps"]),
                    .steps = field["steps"].integer(),
                    .peak = field["peak"].integer()};
  if (!field["runs_out"].is_null()) forecast.runs_out = read_moment(field["runs_out"]);
  return forecast;
}

VirtualRun read_virtual_run(const JsonField& gpu, const JsonField& made_up) {
  return {.gpu = {.card = {.name = gpu["name"].text(),
                           .memory = gpu["memory"].count(),
                           .context = gpu["context"].count()},
                  .count = gpu["count"].index()},
          .made_up = made_up.each([](const JsonField& place) {
            return MadeUp{place["file"].text(), place["line"].index(), place["what"].text()};
          }),
          .missing = gpu["missing"].each(&JsonField::text)};
}

EnvironmentChange read_change(const JsonField& field) {
  return {.key = field["key"].text(),
          .baseline = field["baseline"].text(),
          .measured = field["measured"].text()};
}

RunResult read_run(const JsonField& field) {
  const std::vector<JsonField> processes = process_fields(field["processes"]);
  RunResult run{.name = field["name"].text(),
                .variant = field["variant"].text(),
                .device = field["device"].text(),
                .canary = field["canary"].flag(),
                .command = field["command"].each(&JsonField::word),
                .to_record = read_arguments(field["record"]),
                .to_reproduce = read_arguments(field["reproduce"]),
                .outcome = named(field["outcome"], Outcome::kFailed, Outcome::kFailed),
                .was_measured = field["measured"].flag(),
                .is_garbled = field.or_empty("garbled", &JsonField::flag),
                .has_baseline = field.or_empty("has_baseline", &JsonField::flag),
                .judgement = read_judgement(field),
                .forgiven = field.each_of("forgiven", read_comparison),
                .notes = read_notes(field),
                .trees = field.each_of("trees", read_profile),
                .unmeasured = field["unmeasured"].texts(),
                .out_of_memory = field["out_of_memory"].each(read_out_of_memory),
                .forecasts = field["forecasts"].each(read_forecast),
                .environment = field["environment"].texts(),
                .packages = field.or_empty("packages", &JsonField::texts),
                .batch = field.or_empty("batch", &JsonField::text),
                .environment_changes = field["environment_changes"].each(read_change)};
  std::ranges::transform(processes, std::back_inserter(run.processes), read_process);
  for (ProcessReport& process : run.processes)
    process.is_python = run.environment.contains("python");
  for (const JsonField& process : processes) {
    run.judgement.expected_peaks[process["role"].text()] =
        process.or_empty("baseline_peaks", read_compositions);
  }
  if (const auto contexts = field.find("contexts")) {
    for (const auto& [pool, bytes] : contexts->members()) run.contexts[pool] = bytes.count();
  }
  if (const auto room = field.find("room")) run.room = read_room(*room);
  if (const auto gpu = field.find("virtual_gpu"))
    run.virtual_run = read_virtual_run(*gpu, field["made_up"]);
  if (const auto ranks = field.find("ranks")) {
    const std::vector<int> numbers = (*ranks)["measured"].each(&JsonField::index);
    run.ranks = {.job = (*ranks)["job"].text(),
                 .world_size = (*ranks)["world_size"].index(),
                 .measured = {numbers.begin(), numbers.end()}};
    for (ProcessReport& process : run.processes) process.is_rank = true;
  }
  const ByRole owners(run.processes);
  const auto hand_out = [&](const JsonField& findings, std::vector<Finding> Shapes::* list) {
    for (Finding& finding : findings.each(read_finding)) {
      if (ProcessReport* owner = owners[finding.process])
        (owner->shapes.*list).push_back(std::move(finding));
    }
  };
  hand_out(field["findings"], &Shapes::findings);
  if (const auto excused = field.find("excused")) hand_out(*excused, &Shapes::excused);
  return run;
}

Provenance read_provenance(const JsonField& root) {
  Provenance provenance{.time = root.or_empty("time", &JsonField::text),
                        .commit = root.or_empty("commit", &JsonField::text),
                        .commit_time = root.or_empty("commit_time", &JsonField::text),
                        .is_dirty = root.or_empty("dirty", &JsonField::flag)};
  for (const JsonField& run : root["runs"].items()) {
    if (provenance.folder.empty()) provenance.folder = run["folder"].text();
    for (const char* key : {"record", "reproduce"}) {
      if (const auto words = run[key].items(); !words.empty())
        provenance.program = words.front().word();
    }
  }
  return provenance;
}

}  // namespace

fs::path result_path(const fs::path& path) {
  std::error_code unknown;  // Reading the file names the cause.
  if (fs::is_directory(path, unknown)) return path / kResultName;
  if (path.filename() == kRecordingName) {
    throw InputError(
        fmt::format("{}: is a recording, not a result: give its folder, or the {} there",
                    path.string(), kResultName));
  }
  return fs::exists(path, unknown) || path.extension() == ".json" ? path : path / kResultName;
}

Result result_in(const JsonFile& file) {
  const JsonField root(file);
  require_format(root, "result", kResultFormat);
  read_pool_table(root);
  std::vector<RunResult> runs = root["runs"].each(read_run);
  return {.verb = named(root["verb"], Verb::kCheck, Verb::kRun),
          .provenance = read_provenance(root),
          .runs = std::move(runs),
          .fit = root.find("fit") ? std::optional(read_fit(root["fit"])) : std::nullopt};
}

Result read_result(const fs::path& path) { return result_in(read_json_file(path)); }

}  // namespace peakgate
