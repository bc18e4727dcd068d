// Each reader of ours, and all that is done with what it has read. A target may throw InputError;
// any other end is a finding. ci/fuzz runs them under libFuzzer, and PEAKGATE_FUZZ names the one.
//
// With PEAKGATE_FUZZ_RECORD, it only prints the seed that stands for that header file.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <random>

#include "analysis/nodes.h"
#include "export/account.h"
#include "export/difference_text.h"
#include "export/result_json.h"
#include "export/terminal.h"
#include "record/reader.h"
#include "runner/collect.h"
#include "storage/baseline_file.h"
#include "storage/card_file.h"
#include "storage/json_text.h"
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

/// The input for read_record that stands for a real record.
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

void gather(Json& value, std::vector<Json*>& all) {  // NOLINT(misc-no-recursion)
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& item : value) gather(item, all);
}

const Json& awkward_values() {
  static const Json values =
      Json::parse(R"([null, true, false, 0, 1, -1, 0.5, 1e-300, 1e300, 2147483647,
      9007199254740992, -9007199254740992, 4611686018427387904, 9223372036854775807, -9223372036854775808,
      18446744073709551615, [], {}, "", "cpu", "heap", "rss", "sim:0", "cuda:1", "cuda:1/reserved",
      "setup", "train", "between_steps", "main", "helper", "leak", "accumulation", "spike", "\u001b",
      {"job": "", "world_size": 2, "measured": [0]}])");
  return values;
}

/// Changes one value of a JSON text, since most changes of bytes do not get past the parser.
/// Empty if it is not JSON.
std::string mutate_json(std::string_view text, unsigned seed) {
  Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) return "";
  std::minstd_rand random(seed);
  std::vector<Json*> all;
  gather(document, all);
  const Json other = *all[random() % all.size()];
  const Json& awkward = awkward_values()[random() % awkward_values().size()];
  Json& value = *all[random() % all.size()];
  if (!value.is_structured() || value.empty() || random() % 4 == 0) {
    value = random() % 4 == 0 ? other : awkward;
  } else {
    const auto item =
        std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size()));
    Json copy = *item;
    const bool erases = random() % 2 == 0;
    if (erases) value.erase(item);
    if (value.is_object() && awkward.is_string()) {
      value[awkward.get<std::string>()] = std::move(copy);
    } else if (value.is_array() && !erases) {
      value.push_back(std::move(copy));
    }
  }
  return document.dump();
}

void (*target)(std::string_view) = nullptr;

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

// What libFuzzer calls.
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* record = std::getenv("PEAKGATE_FUZZ_RECORD")) {
    std::cout << seed_from_record(record) << std::flush;
    std::exit(0);
  }
  const std::map<std::string, decltype(target)> targets{
      {"record", read_record},       {"baseline", read_baseline}, {"result", read_result},
      {"recording", read_recording}, {"suite", read_suite},       {"card", read_card},
      {"sizes", read_sizes}};
  const char* name = std::getenv("PEAKGATE_FUZZ");
  target = targets.at(name == nullptr ? "" : name);
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    target(text_of(data, size));
  } catch (const InputError&) {
    return 0;  // A clear refusal is right.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  const bool takes_json =
      target == read_baseline || target == read_result || target == read_recording;
  const std::string text =
      takes_json && seed % 8 != 0 ? mutate_json(text_of(data, size), seed) : "";
  if (text.empty() || text.size() > room) return LLVMFuzzerMutate(data, size, room);
  return text.copy(reinterpret_cast<char*>(data), room);
}
}

}  // namespace peakgate::fuzz
