#include "runner/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ranges>
#include <sstream>

#include "analysis/sentences.h"
#include "runner/outcome.h"
#include "runner/process_record.h"
#include "runner/record_folder.h"
#include "runner/record_text.h"
#include "runner/roles.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

/// Of the shells and other small programs, which may be thousands, only the largest is kept.
std::vector<ProcessRecord> records_that_count(const std::vector<HeaderFile>& files,
                                              Sightings sightings) {
  constexpr Bytes kLeastInTotal = 1 << 20;
  std::vector<ProcessRecord> records;
  std::optional<ProcessRecord> largest_other;
  const auto resident = [](const ProcessRecord& record) {
    return record.header().pools[record::kRss].live.bytes;
  };
  // From the last, since after an exec the same id has several records.
  for (const HeaderFile& file : files | std::views::reverse) {
    const std::optional<record::Header> header = record::read_header(file.path);
    if (!header) continue;
    remove_shared_files(*header);
    if (files.size() > kMostProcesses) continue;
    ProcessRecord record(*header, record::read_log(file.path));
    if (const auto seen = sightings.extract(header->pid)) record.take_last_sighting(seen.mapped());
    if (header->used_tensors || header->has_own_marks || header->has_trained ||
        header->follows_python || header->cuda_does_not_report ||
        record.largest_own_peak() >= kLeastInTotal) {
      records.push_back(std::move(record));
    } else if (!largest_other || resident(record) > resident(*largest_other)) {
      largest_other = std::move(record);
    }
  }
  std::ranges::reverse(records);
  if (largest_other) records.push_back(std::move(*largest_other));
  return records;
}

Remark unkept_record(int error) {
  const bool is_about_disk =
      error == ENOSPC || error == EDQUOT || error == EROFS || error == EACCES;
  return say::kRecordNotKept(std::strerror(error),
                             is_about_disk ? "; set TMPDIR to another folder" : "");
}

/// Why some process has no record at all; empty if none says so.
Remark lost_record_in(const fs::path& folder) {
  std::error_code gone;
  if (fs::exists(folder / record::kWholeName, gone)) return {};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(record::kLostPrefix)) continue;
    return unkept_record(
        static_cast<int>(std::strtol(&name[std::strlen(record::kLostPrefix)], nullptr, 10)));
  }
  return say::kRecordRemoved();
}

Remark blind_spot_of(const ProcessRecord& record) {
  const record::Header& header = record.header();
  if (header.failure == E2BIG) return say::kRecordTooLarge();
  if (header.failure == ENODEV) return say::kTooManyDevices();
  if (header.failure != 0 && header.failure != EBADMSG) return unkept_record(header.failure);
  if (header.failure != 0 || record.is_damaged()) return say::kRecordDamaged();
  return record.facts().failure.empty() ? Remark{} : say::kHooksFailed(record.facts().failure);
}

ByPool<std::string> unmeasured_pools(const Trace& main) {
  const ByPool<std::string> reasons{
      {kCpuPool, "the program allocated no host tensor through a shared LibTorch (libc10.so)"},
      {kHeapPool, "the program has its own malloc, or a sanitizer's"},
      {kRssPool, "the kernel's high-water mark cannot be read or reset through /proc/self"},
      {kPrivatePool, "it is read together with rss, which could not be"}};
  ByPool<std::string> missing = reasons;
  std::erase_if(missing, [&](const auto& entry) { return main.pools.contains(entry.first); });
  return missing;
}

void note_rank(Measurement& measurement, const ProcessRecord& record) {
  if (!record.role.rank) return;
  if (!measurement.ranks) measurement.ranks = {record.facts().job, record.facts().world_size};
  measurement.ranks->measured.insert(*record.role.rank);
}

/// The digits and dots that come first after `label`.
std::string number_after(const std::string& text, const std::string& label) {
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return "";
  const std::size_t first = text.find_first_of("0123456789", found + label.size());
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_first_not_of("0123456789.", first) - first);
}

std::string content_of(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

/// The release of the LibTorch or PyTorch that `libc10` is part of, such as "2.14.1", read from the
/// files installed beside it. Empty if they are not there.
std::string libtorch_version(const fs::path& libc10) {
  if (libc10.empty()) return "";
  const fs::path root = libc10.parent_path() / "..";
  for (const char* header : {"headeronly/version.h", "csrc/api/include/torch/version.h"}) {
    const std::string text = content_of(root / "include/torch" / header);
    const auto part = [&](const std::string& name) {
      return number_after(text, "#define TORCH_VERSION_" + name);
    };
    if (!part("MAJOR").empty()) return part("MAJOR") + "." + part("MINOR") + "." + part("PATCH");
  }
  return number_after(content_of(root / "version.py"), "__version__ =");
}

bool lacks_cuda(const record::Header& header) {
  fs::path library = header.libc10_path.data();
  std::error_code absent;
  return fs::exists(library, absent) &&
         !fs::exists(library.replace_filename("libc10_cuda.so"), absent);
}

void describe_environment(Measurement& measurement, const ProcessRecord& record,
                          const Lookout& lookout) {
  const record::Header& header = record.header();
  measurement.environment.insert(record.facts().versions.begin(), record.facts().versions.end());
  if (!measurement.environment.contains("torch") && !measurement.environment.contains("libtorch")) {
    const std::string version = libtorch_version(header.libc10_path.data());
    if (!version.empty()) measurement.environment["libtorch"] = version;
  }
  measurement.packages.insert(record.facts().packages.begin(), record.facts().packages.end());
  // Two builds of one release load differently.
  const fs::path kernels = fs::path(header.libc10_path.data()).replace_filename("libtorch_cpu.so");
  if (std::error_code absent; header.used_tensors && fs::is_regular_file(kernels, absent)) {
    measurement.packages.emplace(kernels.filename(),
                                 fmt::format("{} bytes", fs::file_size(kernels, absent)));
  }
  if (header.threads > 0)
    measurement.environment.emplace("threads", std::to_string(header.threads));
  for (int i = 0; i < record::kMaxCudaDevices; ++i) {
    const auto slot = static_cast<record::Slot>(record::kFirstCuda + i);
    if (!header.active().contains(slot)) continue;
    const bool is_cuda = header.accelerator == record::Accelerator::kCuda;
    // Only NVIDIA's driver is asked for a model.
    measurement.gpus[record.name_of(slot)] = {
        .model = is_cuda ? printable(header.gpus[i].model.data())
                         : std::string(pool_family(record.name_of(slot))),
        .memory = header.gpus[i].memory,
        .context = lookout.context_of(header.pid, i)};
    if (is_cuda && !header.sees_driver) {
      measurement.unmeasured[kOtherFamily] =
          "no call for memory passed the probe's hooks on the driver";
    }
  }
}

void add_notes(Measurement& measurement, const ProcessRecord& main, const Limits& limits) {
  const record::Header& header = main.header();
  std::vector<Remark>& notes = measurement.notes;
  if (measurement.saw_training && measurement.outcome == Outcome::kCompleted && header.steps == 0)
    notes.push_back(
        say::kStepsUnseen(measurement.has_python ? "peakgate.step()" : "peakgate::Step"));
  if (limits.steps && header.reached_step_limit) {
    notes.push_back(say::kEndedByLimit(count_of(*limits.steps, "step")));
  } else if (limits.steps && header.steps > *limits.steps && !header.has_trained &&
             !header.steps_are_marked) {
    notes.push_back(say::kNotEndedByLimit());
  }
  if (main.facts().lacks_validation)
    notes.push_back(say::kNoValidation(count_of(header.steps, "step")));
  if (!main.facts().has_python_sites) notes.push_back(say::kNoPythonSites());
  if (measurement.saw_training && !header.can_unwind) notes.push_back(say::kNoNativeSites());
}

}  // namespace

Measurement collect(const fs::path& folder, const Ending& ending, const Limits& limits,
                    const fs::path& program_folder, const Lookout& lookout) {
  const std::vector<HeaderFile> files = header_files_in(folder);
  auto [records, bystanders] = assign_roles(records_that_count(files, lookout.sightings()));
  Measurement measurement;
  for (const ProcessRecord& record : bystanders)
    measurement.bystanders.push_back(record.to_trace(true));
  set_outcome(measurement, ending, limits, records);
  measurement.blind_spot = lost_record_in(folder);
  if (files.size() > kMostProcesses)
    measurement.blind_spot = say::kTooManyProcesses(files.size(), kMostProcesses);
  if (records.empty() && measurement.blind_spot.empty())
    measurement.blind_spot = say::kNotAttached();
  if (records.empty()) return measurement;

  Origins origins(program_folder);
  for (const ProcessRecord& record : records) {
    Trace& trace = measurement.processes.emplace_back(
        record.to_trace(measurement.outcome == Outcome::kCompleted));
    trace.censuses = record.censuses(trace, origins);
    if (record.role.duty == Duty::kTrainer) trace.peak_steps = record.peak_steps(origins);
    std::ranges::move(record.refusals(trace), std::back_inserter(measurement.out_of_memory));
    const Remark flaw = blind_spot_of(record);
    if (measurement.blind_spot.empty()) measurement.blind_spot = flaw;
    measurement.is_garbled |= !flaw.empty();
    if (&record != records.data() && !record.is_training()) continue;
    describe_environment(measurement, record, lookout);
    note_rank(measurement, record);
    measurement.has_python |= record.header().has_python;
  }
  const auto hid_cuda = [](const ProcessRecord& r) { return r.header().cuda_does_not_report; };
  if (measurement.blind_spot.empty() &&
      (std::ranges::any_of(records, hid_cuda) || std::ranges::any_of(bystanders, hid_cuda))) {
    measurement.blind_spot = say::kSilentAllocator();
  }
  measurement.batch = records.front().facts().batch();
  measurement.epoch_steps = records.front().facts().epoch_steps;
  measurement.has_joined_alone = std::ranges::any_of(
      records, [](const ProcessRecord& r) { return r.facts().has_joined_alone; });
  measurement.saw_training = records.front().is_training();
  measurement.lacks_cuda = lacks_cuda(records.front().header());
  add_notes(measurement, records.front(), limits);
  measurement.unmeasured.merge(unmeasured_pools(measurement.processes.front()));
  account_for_limits(measurement, ending, limits);
  return measurement;
}

}  // namespace peakgate
