// The record: what the probe writes and the runner reads, one pair of files for each process.
//
//   PID-TIME.live  the counters and the end of the log; mapped, so that they survive SIGKILL
//   PID-TIME.log   the rest of the log
//
// A record lives only as long as one run, and both ends come from the same build, so it uses the
// machine's own byte order and has no migrations.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace peakgate::record {

inline constexpr const char* kFolderVariable = "PEAKGATE_RECORD";
inline constexpr const char* kDeviceLimitVariable = "PEAKGATE_DEVICE_LIMIT";  // In bytes.
inline constexpr const char* kStepLimitVariable = "PEAKGATE_MAX_STEPS";
inline constexpr const char* kTrialVariable = "PEAKGATE_TRIAL";  // See probe/trial.h.
inline constexpr const char* kAloneVariable =
    "PEAKGATE_ALONE";  // "RANK WORLD_SIZE", with no peers.
// The folder of the Python package. Without it, an interpreter is measured like any other program.
inline constexpr const char* kPythonVariable = "PEAKGATE_PACKAGE";
inline constexpr const char* kUnwinderVariable = "PEAKGATE_UNWINDER";  // The path of libunwind.
inline constexpr const char* kExplainVariable = "PEAKGATE_EXPLAIN";    // See attach/explain.py.
inline constexpr const char* kHeaderSuffix = ".live";
inline constexpr const char* kLogSuffix = ".log";
/// An empty file of the runner's. A process that has marks and no record renames it to kLostPrefix
/// and its errno, which needs neither a descriptor nor room on the disk.
inline constexpr const char* kWholeName = "whole";
inline constexpr const char* kLostPrefix = "lost-";

/// A pool's place in the header.
using Slot = std::uint8_t;
inline constexpr int kMaxCudaDevices = 16;
inline constexpr Slot kCpu = 0;
inline constexpr Slot kSim = 1;
inline constexpr Slot kFirstCuda = 2;
inline constexpr Slot kPinned = kFirstCuda + kMaxCudaDevices;
inline constexpr Slot kHeap = kPinned + 1;  // Those before it hold tensors.
inline constexpr Slot kShared = kHeap + 1;
inline constexpr Slot kPinnedReserved = kShared + 1;
inline constexpr Slot kFirstCudaOther = kPinnedReserved + 1;
inline constexpr Slot kFirstCudaReserved = kFirstCudaOther + kMaxCudaDevices;
inline constexpr Slot kCountedSlots = kFirstCudaReserved + kMaxCudaDevices;
inline constexpr Slot kRss = kCountedSlots;
inline constexpr Slot kPrivate = kRss + 1;
inline constexpr Slot kMapped = kPrivate + 1;
inline constexpr Slot kDescriptors = kMapped + 1;
inline constexpr Slot kSlotCount = kDescriptors + 1;

/// Whether the pool is counted block by block. The others are levels that are read.
constexpr bool counts_blocks(Slot slot) { return slot < kCountedSlots; }

/// These tell of memory that other pools have too, or of no memory at all.
constexpr bool is_sidelight(Slot slot) { return slot == kShared || slot >= kMapped; }

/// A build of PyTorch has one kind, whose devices take the slots that are named for CUDA.
enum class Accelerator : std::uint8_t { kCuda, kHip, kXpu };
inline constexpr std::array kAcceleratorNames{"cuda", "hip", "xpu"};

/// A set of slots, which iterates in order.
class SlotSet {
 public:
  constexpr SlotSet() = default;
  explicit constexpr SlotSet(std::uint64_t bits) : bits_(bits) {}

  [[nodiscard]] bool contains(Slot slot) const { return ((bits_ >> slot) & 1) != 0; }
  [[nodiscard]] SlotSet without(std::uint64_t bits) const { return SlotSet(bits_ & ~bits); }
  [[nodiscard]] SlotSet counted() const { return SlotSet(bits_ % (1ULL << kCountedSlots)); }

  [[nodiscard]] SlotSet begin() const { return *this; }
  [[nodiscard]] static SlotSet end() { return {}; }
  Slot operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }
  bool operator==(const SlotSet&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

inline void write_pool_name(Slot slot, Accelerator accelerator, char* name, std::size_t size) {
  const char* kind = kAcceleratorNames[static_cast<std::size_t>(accelerator)];
  if (slot >= kRss) {
    const std::array names{"rss", "private", "mapped", "descriptors"};
    std::snprintf(name, size, "%s", names[slot - kRss]);
  } else if (slot >= kFirstCudaReserved) {
    std::snprintf(name, size, "%s:%d/reserved", kind, slot - kFirstCudaReserved);
  } else if (slot >= kFirstCudaOther) {
    std::snprintf(name, size, "cuda:%d/other", slot - kFirstCudaOther);
  } else if (slot >= kPinned) {
    const std::array names{"pinned", "heap", "shared", "pinned/reserved"};
    std::snprintf(name, size, "%s", names[slot - kPinned]);
  } else if (slot >= kFirstCuda) {
    std::snprintf(name, size, "%s:%d", kind, slot - kFirstCuda);
  } else {
    std::snprintf(name, size, "%s", slot == kCpu ? "cpu" : "sim:0");
  }
}

struct Amount {
  std::int64_t bytes = 0;
  std::int64_t blocks = 0;

  Amount& operator+=(Amount other) {
    bytes += other.bytes;
    blocks += other.blocks;
    return *this;
  }
  friend Amount operator-(Amount left, Amount right) {
    return {left.bytes - right.bytes, left.blocks - right.blocks};
  }
};

}  // namespace peakgate::record
