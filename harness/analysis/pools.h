// The table of pools. Each file that has figures carries its rows, so a pool that this build lacks
// is judged and shown as its row says.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace peakgate {

using Bytes = std::int64_t;

struct Tolerance {
  double share = 0;
  Bytes floor = 0;
  Bytes growth = 0;  // Bytes a step, above the baseline's own slope.

  /// How far a figure may be above the baseline's.
  [[nodiscard]] Bytes allowance(Bytes baseline) const {
    constexpr double kLargest = 0x1p60;  // Keeps sums of figures and allowances from overflowing.
    return std::max(floor,
                    static_cast<Bytes>(std::min(share * static_cast<double>(baseline), kLargest)));
  }
};

/// What a pool counts, which decides how it is gated.
enum class Unit : std::uint8_t {
  kTensors,   // They repeat to the byte. Levels and growth are gated.
  kBlocks,    // The same, but within some noise, and above the starting level.
  kPages,     // Only levels are gated, above the starting level.
  kSegments,  // Only levels are gated.
  kMappings,  // Only growth is gated, since other pools have the bytes.
  kCount,     // The same, and its figures are numbers of things, not bytes.
  kShown,     // Nothing is gated, since it turns on timing and `rss` has it too.
};

/// One family of pools, such as `cuda` for `cuda:0` and `reserved` for `cuda:0/reserved`.
struct Pool {
  std::string name;
  std::string label;  // For people.
  Unit unit = Unit::kSegments;
  bool is_on_device = false;
  bool is_in_total = false;  // Of a node's processes.
  Bytes rounding = 1;        // Of a baseline's figures.
  Tolerance tolerance;
  std::vector<std::string> symptom_of;  // The pools whose memory lies in it.
  bool may_be_absent = false;           // A process that has none of it lacks the pool.
};

// The pools that have a part of their own in some rule.
inline constexpr const char* kCpuPool = "cpu";
inline constexpr const char* kHeapPool = "heap";
inline constexpr const char* kRssPool = "rss";
inline constexpr const char* kPrivatePool = "private";
inline constexpr const char* kSharedPool = "shared";
inline constexpr const char* kMappedPool = "mapped";
inline constexpr const char* kDescriptorsPool = "descriptors";
inline constexpr const char* kOtherFamily = "other";
inline constexpr const char* kCudaFamily = "cuda";
inline constexpr const char* kReservedFamily = "reserved";
inline constexpr const char* kSimFamily = "sim";
inline constexpr const char* kSimPool = "sim:0";
/// In the place of a pool: the heap's sites with no starting level taken off.
inline constexpr const char* kWholeHeap = "heap/whole";

const std::deque<Pool>& pool_table();

/// Only a file's reader calls this, before any analysis. A row that is there never changes.
void add_to_pool_table(Pool pool);

std::string_view pool_family(std::string_view pool);

/// A pool that has no row gets no tolerance.
const Pool& pool_of(std::string_view pool);

inline std::string cuda_pool(std::size_t n) { return kCudaFamily + (":" + std::to_string(n)); }
inline std::string reserved_pool(const std::string& cuda) { return cuda + "/" + kReservedFamily; }
inline std::string other_pool(const std::string& cuda) { return cuda + "/" + kOtherFamily; }
/// The tensor pool of the device that a pool is on.
inline std::string device_of(const std::string& pool) { return pool.substr(0, pool.find('/')); }

inline bool is_tensor_pool(std::string_view pool) { return pool_of(pool).unit == Unit::kTensors; }
inline bool is_block_pool(std::string_view pool) { return pool_of(pool).unit == Unit::kBlocks; }
inline bool is_resident_pool(std::string_view pool) { return pool_of(pool).unit == Unit::kPages; }
inline bool is_device_pool(std::string_view pool) { return pool_of(pool).is_on_device; }

/// Counted block by block. These are where memory is held; the other pools only follow them.
inline bool is_cause_pool(std::string_view pool) {
  return is_tensor_pool(pool) || is_block_pool(pool);
}

/// These have a limit of their own, which growth reaches long before the memory is full.
inline bool is_limited_pool(std::string_view pool) {
  return pool_of(pool).unit == Unit::kMappings || pool_of(pool).unit == Unit::kCount;
}

inline bool has_gated_levels(std::string_view pool) {
  return pool_of(pool).unit <= Unit::kSegments;
}
inline bool has_gated_growth(std::string_view pool) {
  return is_cause_pool(pool) || is_limited_pool(pool);
}

/// Their levels depend on the libraries, so their fine figures are the rise from the start.
inline bool is_judged_above_start(std::string_view pool) {
  return is_block_pool(pool) || is_resident_pool(pool);
}

inline bool is_simulated(std::string_view pool_or_device) {
  return pool_family(pool_or_device) == kSimFamily;
}

/// Begins the name of a run's device, and of its baselines' folder, if its GPUs were virtual.
inline constexpr std::string_view kVirtualPrefix = "virtual-";

inline bool is_virtual(std::string_view device) { return device.starts_with(kVirtualPrefix); }

}  // namespace peakgate
