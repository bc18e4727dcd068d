#include "runner/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runner/libtorch_version.h"
#include "runner/outcome.h"
#include "runner/process_record.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

struct HeaderFile {
  fs::path path;
  record::Header header;
};

/// In the order in which the processes started.
std::vector<HeaderFile> headers_in(const fs::path& folder) {
  std::vector<HeaderFile> files;
  std::error_code gone;  // The program may have cleaned the temporary folder.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    if (entry.path().extension() != record::kHeaderSuffix) continue;
    if (const auto header = record::read_header(entry.path())) files.push_back({entry, *header});
  }
  std::ranges::sort(files, {}, [](const HeaderFile& file) { return file.header.started_ns; });
  return files;
}

/// Main first. If no process trains, the one that took the most memory stands for the command.
std::vector<ProcessRecord> records_that_count(const fs::path& folder) {
  const auto resident = [](const ProcessRecord& record) {
    return record.header().pools[record::kRss].live.bytes;
  };
  std::vector<ProcessRecord> records;
  std::optional<ProcessRecord> largest;
  for (auto& [path, header] : headers_in(folder)) {
    ProcessRecord record(header, path.replace_extension(record::kLogSuffix));
    if (record.is_training()) {
      records.push_back(std::move(record));
    } else if (!largest || resident(record) >= resident(*largest)) {
      largest = std::move(record);
    }
  }
  if (records.empty() && largest) records.push_back(std::move(*largest));
  const auto marked = std::ranges::find_if(records, &ProcessRecord::has_marks);
  if (marked != records.end()) std::rotate(records.begin(), marked, marked + 1);
  return records;
}

std::string blind_spot_of(const ProcessRecord& record) {
  const record::Header& header = record.header();
  if (header.failure == EFBIG) {
    return "the record outgrew 256 MiB: the program begins too many epochs or phases";
  }
  if (header.failure == ENODEV) return "the program used a CUDA device past the first 16";
  if (header.failure != 0) {
    return fmt::format("the probe could not keep its record: {}", std::strerror(header.failure));
  }
  if (record.is_damaged()) return "the probe's record is damaged";
  return "";
}

ByPool<std::string> unmeasured_pools(const Trace& main) {
  const ByPool<std::string> reasons{
      {"cpu", "the program allocated no host tensor through a shared LibTorch (libc10.so)"},
      {"heap", "the program has its own malloc, or a sanitizer's, ahead of the probe's"},
      {"rss", "the kernel's high-water mark cannot be read or reset through /proc/self"},
      {"private", "it is read together with rss, which could not be"}};
  ByPool<std::string> missing = reasons;
  std::erase_if(missing, [&](const auto& entry) { return main.pools.contains(entry.first); });
  return missing;
}

void describe_environment(Measurement& measurement, const record::Header& header) {
  if (const std::string version = libtorch_version(header.libc10_path.data()); !version.empty()) {
    measurement.environment.emplace("libtorch", version);
  }
  if (header.threads > 0)
    measurement.environment.emplace("threads", std::to_string(header.threads));
  for (int i = 0; i < record::kMaxCudaDevices; ++i) {
    const auto slot = static_cast<record::Slot>(record::kFirstCuda + i);
    if (!header.pools[slot].active) continue;
    measurement.gpus[pool_name(slot)] = {.model = printable(header.gpus[i].model.data()),
                                         .memory = header.gpus[i].memory};
  }
}

}  // namespace

Measurement collect(const fs::path& folder, const Ending& ending, const Limits& limits) {
  std::vector<ProcessRecord> records = records_that_count(folder);
  Measurement measurement;
  set_outcome(measurement, ending, limits, records);
  if (records.empty()) {
    measurement.blind_spot =
        "the probe did not attach: the program is static or setuid, was started with a cleared "
        "environment, or cannot write to the temporary folder";
    return measurement;
  }

  for (const ProcessRecord& record : records) {
    const std::size_t index = measurement.processes.size();
    const Trace& trace = measurement.processes.emplace_back(
        record.to_trace(index == 0 ? "main" : fmt::format("worker:{}", index - 1),
                        measurement.outcome == Outcome::kCompleted));
    std::ranges::move(record.refusals(trace), std::back_inserter(measurement.out_of_memory));
    if (measurement.blind_spot.empty()) measurement.blind_spot = blind_spot_of(record);
    describe_environment(measurement, record.header());
    measurement.cuda_is_silent |= record.header().cuda_does_not_report;
  }
  measurement.cuda_is_silent &= measurement.gpus.empty();
  measurement.saw_training = records.front().is_training();
  if (measurement.saw_training && measurement.outcome == Outcome::kCompleted &&
      records.front().header().steps == 0) {
    measurement.notes.emplace_back(
        "no steps were seen, so only levels are judged, not growth; add peakgate::Step marks");
  }
  measurement.unmeasured = unmeasured_pools(measurement.processes.front());
  account_for_limits(measurement, ending, limits);
  return measurement;
}

std::map<pid_t, Bytes> foreign_resident_bytes(const fs::path& folder) {
  std::map<pid_t, Bytes> bytes;
  for (const auto& [path, header] : headers_in(folder)) {
    bytes[header.pid] = header.foreign_resident_bytes;
  }
  return bytes;
}

}  // namespace peakgate
