#include "fuzz/targets.h"

#include <cstring>
#include <fstream>

#include "analysis/nodes.h"
#include "export/account.h"
#include "export/difference_text.h"
#include "export/result_json.h"
#include "export/terminal.h"
#include "record/reader.h"
#include "runner/collect.h"
#include "storage/baseline_file.h"
#include "storage/card_file.h"
#include "storage/recording_file.h"
#include "storage/result_file.h"
#include "storage/suite.h"
#include "support/error.h"
#include "support/files.h"
#include "support/units.h"

namespace peakgate::fuzz {
namespace fs = std::filesystem;
namespace {

const fs::path& scratch() {
  static const TemporaryFolder folder;
  return folder.path();
}

fs::path as_file(const std::string& name, std::string_view content) {
  std::ofstream(scratch() / name, std::ios::binary) << content;
  return scratch() / name;
}

fs::path stored(const char* name) { return fs::path(PEAKGATE_STORED) / name; }

const Baseline& sound_baseline() {
  static const Baseline baseline =
      peakgate::read_baseline(stored("baseline.json")).value_or(Baseline{});
  return baseline;
}

void give_out(const RunResult& run) {
  const Result result{.verb = Verb::kCheck, .runs = {run}};
  result_to_text(result, {.shows_stacks = true});
  results_with_accounts(std::span(&result, 1));
}

/// As `check`, `diff` and `update` do.
void hold_against(RunResult run, const Baseline& baseline) {
  apply_baseline(run, baseline, {});
  give_out(run);
  Baseline fresh = run.as_baseline();
  difference_to_text(difference_between(baseline, fresh, {}), fresh.device, {});
  fresh.processes = merge_runs({fresh.processes, fresh.processes});
  keep_old_where_only_noise_differs(fresh, baseline, {});
  judge(run, fresh, {});
}

// A header is mostly zeroes, so an input has only some of its bytes: a count, and then each one's
// offset and value. The log follows.
struct [[gnu::packed]] Patch {
  std::uint16_t offset;
  char value;
};

}  // namespace

std::string seed_from_record(const fs::path& header_file) {
  std::string header(sizeof(record::Header), '\0');
  std::ifstream(header_file, std::ios::binary).read(header.data(), std::ssize(header));
  std::string seed(sizeof(std::uint16_t), '\0');
  std::uint16_t count = 0;
  for (std::size_t offset = 0; offset < header.size(); ++offset) {
    if (header[offset] == 0) continue;
    const Patch patch{static_cast<std::uint16_t>(offset), header[offset]};
    seed.append(reinterpret_cast<const char*>(&patch), sizeof patch);
    ++count;
  }
  std::memcpy(seed.data(), &count, sizeof count);
  const auto log = record::read_log(header_file).value_or(std::vector<std::uint8_t>());
  return seed.append(log.begin(), log.end());
}

void read_record(std::string_view input) {
  const auto take = [&](auto& value) {
    const std::size_t size = input.copy(reinterpret_cast<char*>(&value), sizeof value);
    input.remove_prefix(size);
  };
  std::string live(sizeof(record::Live), '\0');
  std::uint16_t count = 0;
  for (take(count); count > 0 && !input.empty(); --count) {
    Patch patch{};
    take(patch);
    live[patch.offset % sizeof(record::Header)] = patch.value;
  }
  const std::uint64_t log_bytes = input.size();
  const std::size_t in_file = log_bytes - (log_bytes % record::Live::kTailBytes);
  std::memcpy(live.data(), &record::kMagic, sizeof record::kMagic);
  std::memcpy(&live[offsetof(record::Live, log_bytes)], &log_bytes, sizeof log_bytes);
  input.substr(in_file).copy(&live[offsetof(record::Live, tail)], record::Live::kTailBytes);
  std::memset(&live[offsetof(record::Header, shared_files)], 0,
              sizeof(record::Header::shared_files));
  as_file(record::kWholeName, "");
  as_file(std::string("1-1") + record::kHeaderSuffix, live);
  as_file(std::string("1-1") + record::kLogSuffix, input.substr(0, in_file));

  const Ending ending{.kind = static_cast<Ending::Kind>(log_bytes % 4)};
  const Capacity capacity{.bytes = 1 << 30, .source = "option"};
  const Measurement measurement =
      collect(scratch(), ending, {}, scratch(), Lookout(scratch(), false, false));
  hold_against(describe_run(measurement, {.host = capacity, .devices = {{"sim:0", capacity}}}),
               sound_baseline());
}

void read_baseline(std::string_view input) {
  static const RunResult run = peakgate::read_result(stored("result.json")).runs.front();
  hold_against(run, peakgate::read_baseline(as_file("baseline.json", input)).value_or(Baseline{}));
}

void read_result(std::string_view input) {
  for (const RunResult& run : peakgate::read_result(as_file("result.json", input)).runs) {
    give_out(run);
    hold_against(run, sound_baseline());
    if (run.ranks) give_out(join_nodes({{.source = "node", .run = run}}, {}));
  }
}

void read_recording(std::string_view input) {
  const Capacity capacity{.bytes = 1 << 30, .source = "option"};
  for (const RecordedRun& run : peakgate::read_recording(as_file("recording", input)).runs) {
    hold_against(describe_run(run.measurement, {.host = capacity}), sound_baseline());
  }
}

void read_suite(std::string_view input) {
  as_file("profiler_leak.toml", "settings = [{name = 'steps'}, {name = 'epochs', minimum = 1}]");
  peakgate::read_suite(as_file("suite", input), scratch());
}

void read_card(std::string_view input) {
  const std::string written = card_file_text(read_card_file(as_file("card", input)));
  try {
    if (card_file_text(read_card_file(as_file("card", written))) == written) return;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): that is a finding too.
  }
  throw std::logic_error("a card does not read back as it was written");
}

void read_sizes(std::string_view input) {
  const auto attempt = [&](auto parse) {
    try {
      if (parse() < 0) throw std::logic_error("a quantity is negative");
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the next parser has its turn.
    }
  };
  attempt([&] { return parse_size(format_size(parse_size(input) / 2)); });
  attempt([&] { return parse_limit(input) - 1; });
  attempt([&] { return parse_count(input, kMostSteps) - 1; });
  attempt([&] { return parse_duration(input).count() - 1; });
  attempt([&] { return Tolerance{.share = parse_share(input)}.allowance(INT64_MAX); });
}

}  // namespace peakgate::fuzz
