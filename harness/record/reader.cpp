#include "record/reader.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "record/packing.h"

namespace peakgate::record {
namespace {

/// Far above any memory, and far enough below 2^63 that sums of figures do not overflow.
constexpr std::int64_t kMostBytes = std::int64_t{1} << 48;
constexpr std::int64_t kMostSteps = std::int64_t{1} << 40;
constexpr std::int64_t kMostWork = std::int64_t{1} << 62;

template <typename... Numbers>
bool are_within(std::int64_t most, Numbers... numbers) {
  return ((numbers >= -most && numbers <= most) && ...);
}

bool is_count(std::int64_t number, std::int64_t most) { return number >= 0 && number <= most; }

/// By their bytes: even to load a bool that is neither is undefined.
template <typename... Flags>
bool are_flags(const Flags&... flags) {
  return ((reinterpret_cast<const unsigned char&>(flags) <= 1) && ...);
}

bool is_sound(Amount amount) { return are_within(kMostBytes, amount.bytes, amount.blocks); }

bool is_sound(const Pool& pool) {
  return is_count(pool.peak, kMostBytes) && is_sound(pool.live) && is_sound(pool.older) &&
         std::ranges::all_of(pool.cohorts, [](Amount cohort) { return is_sound(cohort); });
}

/// A lane that only frees, or only allocates, drifts for as long as the run lasts.
bool is_sound(const LaneCounts& lane) {
  constexpr std::int64_t kMost = kMostWork / kLanes;
  return is_count(lane.tensor_work.bytes, kMost) && is_count(lane.tensor_work.blocks, kMost) &&
         std::ranges::all_of(
             lane.live, [](Amount live) { return are_within(kMost, live.bytes, live.blocks); });
}

bool can_add_up(const Header& h) {
  return h.lanes_in_use <= kLanes && h.active_bits >> kSlotCount == 0 &&
         std::ranges::all_of(h.lanes, [](const LaneCounts& lane) { return is_sound(lane); });
}

bool is_sound(const Header& h) {
  return are_flags(h.heap_is_hooked, h.is_forked, h.used_tensors, h.has_own_marks,
                   h.steps_are_marked, h.has_trained, h.reached_step_limit, h.can_unwind,
                   h.has_python, h.follows_python, h.cuda_does_not_report, h.sees_driver) &&
         h.accelerator <= Accelerator::kXpu && is_count(h.descriptor_limit, kMostBytes) &&
         std::ranges::all_of(h.most_in_graphs,
                             [](auto held) { return is_count(held, kMostBytes); }) &&
         h.exit <= Exit::kImmediate && is_count(h.steps, kMostSteps) &&
         is_count(h.setup_samples, kMostSteps) && is_count(h.garbage.all, kMostWork / 2) &&
         is_count(h.garbage.latest, h.garbage.all) && is_count(h.started_ns, kMostWork) &&
         are_within(kMostBytes, h.foreign_resident_bytes, h.shared_anonymous_bytes,
                    h.most_mapped[0], h.most_mapped[1]) &&
         std::ranges::all_of(h.gpus, [](auto& gpu) { return is_count(gpu.memory, kMostBytes); }) &&
         std::ranges::all_of(h.pools, [](const Pool& pool) { return is_sound(pool); });
}

bool is_sound(const ContextEntry& e) {
  return are_flags(e.setup, e.in_epoch, e.teardown) && e.revision <= Revision::kAll;
}
bool is_sound(const ReadingEntry& e) {
  return e.slot < kSlotCount && is_count(e.peak, kMostBytes) && is_count(e.end, e.peak) &&
         is_count(e.blocks, kMostBytes) && is_count(e.collected, kMostBytes) &&
         are_within(kMostBytes, +e.fresh, +e.newborn);
}
bool is_sound(const SampleEntry& e) {
  return are_flags(e.at_step_end) && is_count(e.steps, kMostSteps) &&
         is_count(e.tensor_work, kMostWork) && is_count(e.time_us, kMostWork);
}
bool is_sound(const ImportEntry& e) {
  return e.slot < kSlotCount && is_count(e.peak, kMostBytes) &&
         are_within(kMostBytes, +e.bytes, +e.blocks);
}
bool is_sound(const CensusEntry& e) { return are_flags(e.is_provisional); }
bool is_sound(const HeldEntry& e) {
  return counts_blocks(e.slot) && e.age < kCohorts && are_within(kMostBytes, +e.bytes, +e.blocks);
}
bool is_sound(const OutOfMemoryEntry& e) {
  return counts_blocks(e.slot) && is_count(e.steps, kMostSteps) && e.requested >= 0 &&
         are_within(kMostBytes, +e.free, +e.idle_in_graphs) &&
         are_flags(e.is_expandable, e.follows_backward) && e.stage <= Stage::kRecompute;
}
bool is_sound(const FrameEntry& e) { return are_flags(e.is_native); }
bool is_sound(const SiteEntry& e) {
  return counts_blocks(e.slot) && are_flags(e.is_early, e.is_import, e.is_estimate, e.has_life) &&
         are_within(kMostBytes, +e.step_peak, +e.fullest_step, +e.last_step, +e.later_peak, +e.now);
}
bool is_sound(const TensorEntry& e) {
  return e.stage <= Stage::kRecompute && e.label <= Label::kInput &&
         are_flags(e.is_early, e.has_graph, e.saw_forward, e.saw_backward, e.outlived_backward) &&
         is_count(e.bytes, std::int64_t{1} << 40) && is_count(e.born, kMostSteps) &&
         is_count(e.died, kMostSteps) && is_count(e.steps, kMostSteps);
}
bool is_sound(const PeakStepEntry& e) { return e.slot < kHeap && are_flags(e.has_backward); }
template <typename AnyOther>
bool is_sound(const AnyOther& /*entry*/) {
  return true;
}

class LogReader {
 public:
  LogReader(std::span<const std::uint8_t> log, const std::function<void(const Entry&)>& receive)
      : rest_(log), receive_(receive) {}

  template <typename... Entries>
  bool read_all(const std::variant<Entries...>& /*kinds*/) {
    while (!rest_.empty()) {
      const auto kind = static_cast<EntryKind>(rest_.front());
      if (!((kind == kKindOf<Entries> && read<Entries>()) || ...)) return false;
    }
    return true;
  }

 private:
  template <typename T>
  static constexpr EntryKind kKindOf = T{}.kind;

  template <typename T>
  bool read() {
    T entry;
    if (!packing_.unpack(rest_, entry)) {
      rest_ = {};
      return true;
    }
    unpacked_bytes_ += sizeof entry;
    if (unpacked_bytes_ > kMaxLogBytes || !is_sound(entry)) return false;
    receive_(entry);
    return true;
  }

  std::span<const std::uint8_t> rest_;
  const std::function<void(const Entry&)>& receive_;
  Packing packing_;
  std::int64_t unpacked_bytes_ = 0;
};

bool read_at(std::istream& file, std::size_t offset, void* target, std::size_t size) {
  file.seekg(static_cast<std::streamoff>(offset));
  return size == 0 || file.read(static_cast<char*>(target), static_cast<std::streamsize>(size));
}

}  // namespace

std::optional<Header> read_header(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Header header;
  if (!read_at(file, 0, &header, sizeof header) || header.magic != kMagic) return std::nullopt;
  header.libc10_path.back() = '\0';
  for (GpuInfo& gpu : header.gpus) gpu.model.back() = '\0';
  if (can_add_up(header)) add_up(header);
  // A running process's lanes are not all read at one moment.
  for (Pool& pool : header.pools) {
    pool.live = {std::max<std::int64_t>(0, pool.live.bytes),
                 std::max<std::int64_t>(0, pool.live.blocks)};
  }
  if (can_add_up(header) && is_sound(header)) return header;
  return Header{.pid = header.pid, .failure = EBADMSG, .used_tensors = true};
}

std::optional<std::vector<std::uint8_t>> read_log(const std::filesystem::path& path) {
  std::ifstream live(path, std::ios::binary);
  std::uint64_t size = 0;
  if (!read_at(live, offsetof(Live, log_bytes), &size, sizeof size)) return std::nullopt;
  const std::size_t in_tail = size % Live::kTailBytes;
  const std::size_t in_file = size - in_tail;
  const std::filesystem::path rest = std::filesystem::path(path).replace_extension(kLogSuffix);
  std::error_code absent;
  if (in_file > 0 && (size > 2 * kMaxLogBytes || file_size(rest, absent) < in_file || absent)) {
    return std::nullopt;
  }
  std::vector<std::uint8_t> log(size);
  std::ifstream file(rest, std::ios::binary);
  if (read_at(file, 0, log.data(), in_file) &&
      read_at(live, offsetof(Live, tail), log.data() + in_file, in_tail)) {
    return log;
  }
  return std::nullopt;
}

bool for_each_entry(std::span<const std::uint8_t> log,
                    const std::function<void(const Entry&)>& receive) {
  return LogReader(log, receive).read_all(Entry());
}

}  // namespace peakgate::record
