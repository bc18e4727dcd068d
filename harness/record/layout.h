// The record: what the probe writes and the runner reads, one pair of files for each process.
//
//   PID-TIME.live  a Header that the process keeps mapped, so its counters survive SIGKILL
//   PID-TIME.log   entries, appended at marks; the last may be torn
//
// A record lives only as long as one run, and both ends come from the same build, so it uses the
// machine's own byte order and has no migrations.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace peakgate::record {

inline constexpr std::uint64_t kMagic = 0x3130'6574'6167'6b70;  // "pkgate01"
inline constexpr const char* kFolderVariable = "PEAKGATE_RECORD";
inline constexpr const char* kDeviceLimitVariable = "PEAKGATE_DEVICE_LIMIT";  // In bytes.
inline constexpr const char* kStepLimitVariable = "PEAKGATE_MAX_STEPS";
// The folder of the Python package. Without it, an interpreter is measured like any other program.
inline constexpr const char* kPythonVariable = "PEAKGATE_PACKAGE";
inline constexpr const char* kUnwinderVariable = "PEAKGATE_UNWINDER";  // The path of libunwind.
inline constexpr const char* kExplainVariable = "PEAKGATE_EXPLAIN";    // See attach/explain.py.
inline constexpr const char* kHeaderSuffix = ".live";
inline constexpr const char* kLogSuffix = ".log";
inline constexpr std::int64_t kMaxLogBytes = std::int64_t{256} << 20;

/// A pool's place in the header.
using Slot = std::uint8_t;
inline constexpr int kMaxCudaDevices = 16;
inline constexpr Slot kCpu = 0;
inline constexpr Slot kSim = 1;
inline constexpr Slot kFirstCuda = 2;
inline constexpr Slot kHeap = kFirstCuda + kMaxCudaDevices;
inline constexpr Slot kRss = kHeap + 1;
inline constexpr Slot kPrivate = kRss + 1;
inline constexpr Slot kFirstCudaReserved = kPrivate + 1;
inline constexpr Slot kSlotCount = kFirstCudaReserved + kMaxCudaDevices;

/// Whether the pool is counted block by block. The others are levels that are read.
constexpr bool counts_blocks(Slot slot) { return slot <= kHeap; }

inline void write_pool_name(Slot slot, char* name, std::size_t size) {
  if (slot >= kFirstCudaReserved) {
    std::snprintf(name, size, "cuda:%d/reserved", slot - kFirstCudaReserved);
  } else if (slot >= kHeap) {
    std::snprintf(name, size, "%s", std::array{"heap", "rss", "private"}[slot - kHeap]);
  } else if (slot >= kFirstCuda) {
    std::snprintf(name, size, "cuda:%d", slot - kFirstCuda);
  } else {
    std::snprintf(name, size, "%s", slot == kCpu ? "cpu" : "sim:0");
  }
}

struct Amount {
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
};

/// A stretch is the time between two epoch or phase marks. Live blocks are totalled by the stretch
/// of their birth, this many stretches back.
inline constexpr std::uint32_t kCohorts = 16;

struct alignas(64) Pool {
  Amount live;
  std::int64_t peak = 0;                   // Since the last sample.
  bool active = false;                     // False until the pool is measured.
  Amount before_step;                      // The part of `live` born before this step.
  Amount older;                            // The part of that born before this stretch.
  std::array<Amount, kCohorts> cohorts{};  // Indexed by stretch % kCohorts.
};

enum class Exit : std::uint8_t {
  kNone,       // Still running, killed, or replaced by exec.
  kOrderly,    // exit(), or the return from main.
  kImmediate,  // _exit(), as forked workers use.
};

struct GpuInfo {
  std::array<char, 128> model{};  // Empty if the driver could not be asked.
  std::int64_t memory = 0;
};

struct Header {
  std::uint64_t magic = kMagic;
  std::int32_t pid = 0;
  std::int32_t parent_pid = 0;
  std::int64_t started_ns = 0;  // CLOCK_MONOTONIC.
  std::int64_t steps = 0;
  std::int64_t foreign_resident_bytes = 0;  // The probe's and the simulated device's pages.
  std::int64_t setup_samples = 1;           // With no marks, this many are set-up.
  Amount tensor_work;                       // All the tensors that were ever allocated.
  std::uint32_t stretch = 0;
  std::int32_t failure = 0;  // The errno that made this record incomplete.
  std::int32_t threads = 0;  // LibTorch's intra-op threads; 0 if unknown.
  bool heap_is_hooked = false;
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
  bool cuda_does_not_report = false;  // LibTorch has CUDA, with an allocator that stays silent.
  std::array<char, 1024> libc10_path{};
  std::array<GpuInfo, kMaxCudaDevices> gpus{};
  std::array<Pool, kSlotCount> pools{};
};

enum class EntryKind : std::uint8_t {
  kContext = 1,
  kReading,
  kSample,
  kHeld,
  kOutOfMemory,
  kFact,
  kFile,
  kFrame,
  kCall,
  kStack,
  kCensus,
  kSite
};

/// What a stretch of an unmarked program was for may only show later, as when an optimizer steps.
enum class Revision : std::uint8_t {
  kNone,
  kStretch,  // The context replaces the one before it, whose steps were none.
  kAll,      // The same, and all that came earlier was set-up.
};

using PhaseName = std::array<char, 64>;

// Each entry starts with its kind, and is packed so that no byte of the log is padding.

/// Says where the samples that follow belong.
struct [[gnu::packed]] ContextEntry {
  EntryKind kind = EntryKind::kContext;
  bool setup = false;     // No mark has been seen yet.
  bool in_epoch = false;  // Inside an Epoch scope.
  bool teardown = false;  // The program's work is over.
  Revision revision = Revision::kNone;
  std::uint32_t epoch = 0;
  std::uint32_t stretch = 0;  // Unchanged by a phase that begins or ends inside a step.
  PhaseName phase{};          // Empty outside any phase.
};

/// One pool's part of the sample that follows.
struct [[gnu::packed]] ReadingEntry {
  EntryKind kind = EntryKind::kReading;
  Slot slot = 0;
  std::int64_t peak = 0;
  std::int64_t end = 0;
  std::int64_t blocks = 0;
  std::int64_t fresh = 0;    // The part of `end` born in this stretch.
  std::int64_t newborn = 0;  // The part of that born in this step.
};

/// Closes an interval. Readings with no sample after them are torn, and do not count.
struct [[gnu::packed]] SampleEntry {
  EntryKind kind = EntryKind::kSample;
  bool at_step_end = false;
  std::int64_t steps = 0;        // Finished in the whole process so far.
  std::int64_t tensor_work = 0;  // The bytes of all its tensors so far, live or not.
};

/// At the end of a stretch: what is still live of the blocks born `age` stretches earlier.
struct [[gnu::packed]] HeldEntry {
  EntryKind kind = EntryKind::kHeld;
  Slot slot = 0;
  std::uint8_t age = 0;
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;
};

/// An allocator refused a request, just after the sample before this.
struct [[gnu::packed]] OutOfMemoryEntry {
  EntryKind kind = EntryKind::kOutOfMemory;
  Slot slot = 0;
  std::int64_t steps = 0;
  std::int64_t requested = 0;
};

/// Something that the Python hooks have learnt. runner/facts.h has the keys.
struct [[gnu::packed]] FactEntry {
  EntryKind kind = EntryKind::kFact;
  std::array<char, 32> key{};
  std::array<char, 224> value{};
};

// Files, frames and stacks are each numbered from 1, in the order of their entries.

struct [[gnu::packed]] FileEntry {
  EntryKind kind = EntryKind::kFile;
  std::array<char, 1024> path{};  // Of a Python source, or of a program or library.
};

struct [[gnu::packed]] FrameEntry {
  EntryKind kind = EntryKind::kFrame;
  bool is_native = false;
  std::uint32_t file = 0;
  std::uint64_t place = 0;  // A Python line, or the offset of a return address.
  std::array<char, 128> function{};
};

/// One frame of the stack that follows, innermost first.
struct [[gnu::packed]] CallEntry {
  EntryKind kind = EntryKind::kCall;
  std::uint32_t frame = 0;
};

struct [[gnu::packed]] StackEntry {
  EntryKind kind = EntryKind::kStack;
  std::uint64_t digest = 0;
};

/// The site entries that follow are of the stretch so far, as of the sample before this.
struct [[gnu::packed]] CensusEntry {
  EntryKind kind = EntryKind::kCensus;
};

/// What one stack held in one pool at the moments of a stretch.
struct [[gnu::packed]] SiteEntry {
  EntryKind kind = EntryKind::kSite;
  Slot slot = 0;
  bool is_estimate = false;
  bool has_life = false;  // Some block has outlived its step, and been freed since.
  std::uint32_t stack = 0;
  std::uint32_t born = 0;  // The stretches of the longest such life.
  std::uint32_t released = 0;
  std::int64_t step_peak = 0;     // At the highest peak of any finished step.
  std::int64_t fullest_step = 0;  // At the highest end of any step.
  std::int64_t last_step = 0;
  std::int64_t later_peak = 0;  // At the peak since the last step.
  std::int64_t now = 0;
};

/// What `pool` still holds of the blocks born `age` stretches before `stretch`.
inline Amount held(const Pool& pool, std::uint32_t stretch, std::uint32_t age) {
  if (age > stretch) return {};
  if (age > 0) return pool.cohorts[(stretch - age) % kCohorts];
  return {pool.live.bytes - pool.older.bytes, pool.live.blocks - pool.older.blocks};
}

}  // namespace peakgate::record
