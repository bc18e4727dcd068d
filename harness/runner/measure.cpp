#include "runner/measure.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "analysis/sentences.h"
#include "record/layout.h"
#include "runner/lookout.h"
#include "runner/record_folder.h"
#include "runner/virtual_gpu.h"
#include "shield/shield.h"
#include "support/files.h"
#include "support/text.h"

namespace peakgate {
namespace fs = std::filesystem;
namespace {

/// Each run reads the same input, if that is a file.
void rewind_input() {
  static const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (start >= 0) lseek(STDIN_FILENO, start, SEEK_SET);
}

/// With no steps elsewhere, that process was the training, and the rest only its launcher.
void account_for_unentered(Measurement& measurement, const std::string& name) {
  if (name.empty() || !measurement.saw_training) return;
  const Remark fact = say::kNotEntered(name);
  if (std::ranges::any_of(measurement.processes, [](const Trace& t) { return t.steps() > 0; })) {
    measurement.notes.push_back(fact);
  } else if (measurement.blind_spot.empty()) {
    measurement.blind_spot = fact;
  }
}

void account_for_files(Measurement& measurement, const Shield& shield, const Program& program) {
  const std::optional<Shield::Discarded> files = shield.discarded();
  if (!files) {
    measurement.notes.push_back(say::kShieldKilled());
    return;
  }
  if (files->count == 0) return;
  std::error_code gone;
  const fs::path folder = canonical(program.folder.empty() ? "." : program.folder, gone);
  std::string names;
  for (const fs::path& file : files->largest) {
    const fs::path near = file.lexically_relative(folder);
    const bool is_inside = !near.empty() && *near.begin() != "..";
    names += (names.empty() ? "" : " and ") + printable((is_inside ? near : file).string());
  }
  measurement.notes.push_back(
      say::kDiscarded(count_of(files->count, "file"),
                      files->count > std::ssize(files->largest) ? ", such as" : ":", names));
}

/// Sets what torchrun would. Nothing listens at the address.
void prepare_lone_rank(Launch& launch, const LoneRank& lone) {
  auto& environment = launch.environment;
  for (const auto& [name, number] :
       {std::pair("RANK", lone.rank),
        {"WORLD_SIZE", lone.world_size},
        {"ROLE_RANK", lone.rank},
        {"ROLE_WORLD_SIZE", lone.world_size},
        {"LOCAL_RANK", lone.rank % lone.on_node},
        {"LOCAL_WORLD_SIZE", lone.on_node},
        {"GROUP_RANK", lone.rank / lone.on_node},
        {"GROUP_WORLD_SIZE", (lone.world_size + lone.on_node - 1) / lone.on_node},
        {"MASTER_PORT", 29500},
        {"TORCHELASTIC_RESTART_COUNT", 0}}) {
    environment[name] = std::to_string(number);
  }
  environment["MASTER_ADDR"] = "127.0.0.1";
  environment["TORCHELASTIC_RUN_ID"] = "none";
  // These would have other threads ask the store, which is written in Python.
  for (const char* name : {"TORCH_NCCL_DUMP_ON_TIMEOUT", "TORCH_NCCL_ENABLE_MONITORING",
                           "TORCH_NCCL_PROPAGATE_ERROR", "TORCH_DIST_INIT_BARRIER"})
    environment[name] = "0";
  environment[record::kAloneVariable] = fmt::format("{} {}", lone.rank, lone.world_size);
}

}  // namespace

Measurement measure(Supervisor& supervisor, const Program& program, const fs::path& libraries) {
  const TemporaryFolder folder;
  const auto require = [&](bool is_made) {
    if (is_made) return;
    throw std::runtime_error(fmt::format("cannot write in {}: {}; set TMPDIR to another folder",
                                         folder.path().parent_path().string(),
                                         std::strerror(errno)));
  };
  require(std::ofstream(folder.path() / record::kWholeName).is_open());
  // Through links, since the library's own path may hold a space.
  const auto linked = [&](const char* library) {
    if (!fs::exists(libraries / library)) {
      throw std::runtime_error((libraries / library).string() +
                               " is missing; build peakgate again");
    }
    require(symlink((libraries / library).c_str(), (folder.path() / library).c_str()) == 0);
    return (folder.path() / library).string();
  };
  // The probe goes first, so that it sees each call and hands it on to a preloaded allocator.
  std::string preload = linked("libpeakgate_probe.so");
  if (program.virtual_gpu) preload += ":" + linked(kVirtualGpuLibrary);

  const auto text_of = [](std::optional<std::int64_t> number) {
    return number ? std::optional(std::to_string(*number)) : std::nullopt;
  };
  Launch launch{.command = program.command,
                .environment = {{record::kFolderVariable, folder.path()},
                                {record::kDeviceLimitVariable, text_of(program.limits.device)},
                                {record::kStepLimitVariable, text_of(program.limits.steps)},
                                {record::kUnwinderVariable, libraries / "libpeakgate_unwind.so"},
                                {record::kExplainVariable, std::nullopt},
                                {record::kTrialVariable, std::nullopt},
                                {record::kAloneVariable, std::nullopt},
                                {record::kPythonVariable, std::nullopt}},
                .folder = program.folder,
                .log = program.log,
                .timeout = program.limits.time,
                .memory_limit = program.limits.memory};
  // None of these replaces a variable of the probe's.
  launch.environment.insert(program.environment.begin(), program.environment.end());
  launch.put_first("LD_PRELOAD", preload);
  // The address sanitizer would refuse to run behind the probe, and its search for leaks needs
  // ptrace, which the shield has taken. The user's own settings come last, and win.
  if (program.is_shielded()) launch.put_first("ASAN_OPTIONS", "detect_leaks=0");
  launch.put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  if (!program.folder.empty()) launch.environment.emplace("PWD", program.folder);
  if (!program.python_package.empty()) {
    launch.environment[record::kPythonVariable] = program.python_package;
  }
  if (!program.questions.empty())
    launch.environment[record::kExplainVariable] = encode(program.questions);
  if (program.limits.is_trial && !program.limits.steps)
    launch.environment[record::kTrialVariable] = "1";
  if (program.lone_rank) prepare_lone_rank(launch, *program.lone_rank);
  const fs::path virtual_folder = folder.path() / "virtual-gpu";
  std::optional<Shield> shield;
  if (program.is_shielded()) {
    std::vector<fs::path> writable = program.writable;
    writable.push_back(folder.path());
    launch.shield = &shield.emplace(writable);
  }
  if (program.virtual_gpu) {
    prepare_virtual_gpu(launch, *program.virtual_gpu, folder.path() / kVirtualGpuLibrary,
                        virtual_folder);
  }
  launch.uncounted = [&](const auto& pids) { return foreign_resident_bytes(folder.path(), pids); };
  Lookout lookout(folder.path(), program.limits.steps || program.limits.is_trial,
                  /*has_real_gpus=*/!program.virtual_gpu);
  launch.is_done = [&] { return lookout.look(); };
  if (program.log.empty()) rewind_input();
  const Ending ending = supervisor.run(launch);
  Measurement measurement = collect(folder.path(), ending, program.limits, program.folder, lookout);
  account_for_unentered(measurement, lookout.unentered());
  if (program.virtual_gpu)
    read_virtual_report(measurement, *program.virtual_gpu, virtual_folder, program.folder);
  if (const std::optional<LoneRank>& lone = program.lone_rank) {
    if (measurement.has_joined_alone) {
      measurement.notes.push_back(say::kLoneRank(lone->rank, lone->world_size));
      if (!measurement.gpus.empty()) measurement.notes.push_back(say::kNoNcclBuffers());
    } else if (measurement.blind_spot.empty()) {
      measurement.blind_spot = say::kNeverJoined(lone->world_size);
    }
  }
  if (shield) account_for_files(measurement, *shield, program);
  return measurement;
}

}  // namespace peakgate
