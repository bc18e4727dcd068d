// The mapped part of a record.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "record/layout.h"

namespace peakgate::record {

inline constexpr std::uint64_t kMagic = 0x3430'6574'6167'6b70;  // "pkgate04"

/// A stretch is the time between two epoch or phase marks. Live blocks are totalled by the stretch
/// of their birth, this many stretches back.
inline constexpr std::uint32_t kCohorts = 16;

struct alignas(64) Pool {
  Amount live;                             // In a pool that counts blocks, as of the last add_up().
  std::int64_t peak = 0;                   // Since the last sample.
  Amount older;                            // The part of `live` born before this stretch.
  std::array<Amount, kCohorts> cohorts{};  // Indexed by stretch % kCohorts.
};

/// Threads count in lanes of their own. A lane that frees others' blocks may be below zero.
inline constexpr std::uint32_t kLanes = 32;

struct alignas(64) LaneCounts {
  std::array<Amount, kCountedSlots> live{};
  Amount tensor_work;
};

enum class Exit : std::uint8_t {
  kNone,       // Still running, killed, or replaced by exec.
  kOrderly,    // exit(), or the return from main.
  kImmediate,  // _exit(), as forked workers use.
};

/// How the names begin of the files in shared memory that a process leaves if it does not exit in
/// order: LibTorch's storages, and the one by which LLVM's OpenMP registers itself.
inline constexpr const char* kStorageFilePrefix = "/torch_";
inline constexpr const char* kStoragePath = "/dev/shm/torch_";
inline constexpr const char* kOpenMpFilePrefix = "/__KMP_REGISTERED_LIB_";

struct GpuInfo {
  std::array<char, 128> model{};  // Empty if the driver could not be asked.
  std::array<std::uint8_t, 16> uuid{};
  std::int64_t memory = 0;
};

/// The heap that Python's collector has freed since the first step.
struct Garbage {
  std::int64_t all = 0;     // Of what was born after that step.
  std::int64_t latest = 0;  // The part that was freed while `steps` had ended, and no more.
  std::int64_t steps = 0;
  std::int64_t of_start_up = 0;  // No part of `all`: it was born before the first step's end.
};

using Name = std::array<char, 64>;

/// Keeps the last part of `path` that says something.
inline void set_name(Name& name, std::string_view path) {
  constexpr std::string_view kMain = "/__main__.py";
  if (path.ends_with(kMain)) path.remove_suffix(kMain.size());
  path.remove_prefix(path.rfind('/') + 1);
  name = {};
  std::copy_n(path.begin(), std::min(path.size(), name.size() - 1), name.begin());
}

struct Header {
  std::uint64_t magic = kMagic;
  std::int32_t pid = 0;
  std::int64_t started_ns = 0;  // CLOCK_MONOTONIC.
  std::int64_t steps = 0;
  std::int64_t foreign_resident_bytes = 0;  // The probe's and the simulated device's pages.
  std::int64_t shared_anonymous_bytes = 0;  // Since a fork, so they are not in `private`.
  // The most that the program had mapped by itself, before the first step's end and after it.
  std::array<std::int64_t, 2> most_mapped{};
  std::int64_t setup_samples = 1;  // With no marks, this many are set-up.
  Amount tensor_work;              // All the tensors ever, as of the last add_up().
  Garbage garbage;
  std::uint32_t stretch = 0;
  std::int32_t failure = 0;  // The errno that made this record incomplete.
  std::int32_t threads = 0;  // LibTorch's intra-op threads; 0 if unknown.
  bool heap_is_hooked = false;
  bool is_forked = false;
  bool used_tensors = false;   // Itself, as opposed to inheriting them through fork.
  bool has_own_marks = false;  // Of any kind, as opposed to those that were found for it.
  bool steps_are_marked = false;
  bool has_trained = false;  // An optimizer has stepped.
  bool reached_step_limit = false;
  bool can_unwind = false;
  bool has_python = false;
  bool follows_python = false;  // It has imported torch or peakgate, and the hooks are in.
  Exit exit = Exit::kNone;
  std::uint8_t exit_status = 0;
  bool cuda_does_not_report = false;  // A CUDA tensor could not be followed.
  bool sees_driver = false;           // A call for memory has passed the hooks on NVIDIA's driver.
  Accelerator accelerator = Accelerator::kCuda;
  std::int64_t descriptor_limit = 0;
  std::array<std::int64_t, kMaxCudaDevices> most_in_graphs{};  // Of each device's reserved bytes.
  Name program{};                                              // For Python, its script or module.
  Name function{};  // What a child of Python's multiprocessing runs.
  std::array<char, 1024> libc10_path{};
  std::array<std::array<char, 64>, 5> shared_files{};  // OpenMP's, and the newest storages.
  std::array<GpuInfo, kMaxCudaDevices> gpus{};
  std::uint64_t active_bits = 0;
  std::uint32_t lanes_in_use = 0;
  std::array<Pool, kSlotCount> pools{};
  std::array<LaneCounts, kLanes> lanes{};

  /// The pools that have been measured.
  [[nodiscard]] SlotSet active() const {
    return SlotSet(__atomic_load_n(&active_bits, __ATOMIC_RELAXED));
  }
};

struct Live {
  static constexpr std::size_t kTailBytes = 32 << 10;

  Header header;
  std::uint64_t log_bytes = 0;  // The last log_bytes % kTailBytes of them are in `tail`.
  std::array<std::uint8_t, kTailBytes> tail{};
};

/// Brings the totals up to date with the lanes.
inline void add_up(Header& header) {
  for (const Slot slot : header.active().counted()) {
    Amount& live = header.pools[slot].live = {};
    for (std::uint32_t i = 0; i < header.lanes_in_use; ++i) live += header.lanes[i].live[slot];
  }
  header.tensor_work = {};
  for (std::uint32_t i = 0; i < header.lanes_in_use; ++i) {
    header.tensor_work += header.lanes[i].tensor_work;
  }
}

/// What `pool` still holds of the blocks born `age` stretches before `stretch`.
inline Amount held(const Pool& pool, std::uint32_t stretch, std::uint32_t age) {
  if (age > stretch) return {};
  if (age > 0) return pool.cohorts[(stretch - age) % kCohorts];
  return pool.live - pool.older;
}

}  // namespace peakgate::record
