#include "probe/watch/watch.h"

#include <cstring>

#include "probe/ledger/counters.h"
#include "record/heap_allowance.h"
#include "record/size_text.h"

namespace peakgate::probe {
namespace {

// An import has stacks without number, and must leave room for those of the large blocks.
constexpr WatchStacks::Id kMostStacks = 1 << 16;
constexpr WatchStacks::Id kMostStacksOfSmallHeap = kMostStacks / 2;
constexpr std::uint64_t kLargeBlock = 64 << 10;

std::int64_t allowance_of(record::Slot slot) {
  if (slot != record::kHeap) return 0;
  return counters::header().has_python ? record::kPythonHeapAllowance : record::kHeapAllowance;
}

}  // namespace

void Watch::Level::change(std::int64_t bytes) {
  now += bytes;
  if (now <= peak) return;
  peak = now;
  ++peaks_reached;
}

void Watch::add(Block block, const CallStack* stack) {
  const bool is_small_heap = block.slot == record::kHeap && block.bytes < kLargeBlock;
  const WatchStacks::Id most = is_small_heap ? kMostStacksOfSmallHeap : kMostStacks;
  block.birth = 0;
  if (takes_sites()) {
    const WatchStacks::Id id = stack != nullptr ? stacks_.intern(*stack, most) : latest_backward_;
    block.birth = site_of(id, block.slot);
  }
  is_whole_ &= kept_.reserve_one();
  if (!is_whole_) return;
  kept_.insert(block);
  count_kept(block, 1);
  const auto bytes = static_cast<std::int64_t>(block.bytes);
  Pool& pool = pools_[block.slot];
  pool.allocated += {.bytes = bytes, .blocks = 1};
  pool.level.change(bytes);
  together_.change(bytes);
}

void Watch::remove(Block block) {
  if (const Block own = kept_.erase(block.address)) count_kept(own, -1);
  const auto bytes = static_cast<std::int64_t>(block.bytes);
  pools_[block.slot].level.change(-bytes);
  together_.change(-bytes);
}

void Watch::note_backward(const CallStack& stack) {
  if (takes_sites()) latest_backward_ = stacks_.intern(stack, kMostStacks);
}

void Watch::end_repetition() {
  const std::int64_t warm_up = repetitions_ / 2;
  const bool is_warm_up = ++done_ <= warm_up;
  for (Pool& pool : pools_) {
    is_warm_up ? pool.repetitions.add_warm_up(pool.kept, pool.level.now)
               : pool.repetitions.add(pool.kept, pool.level.now);
  }
  if (done_ != warm_up && done_ != repetitions_) return;
  for (Site& site : sites_.all()) site.growth += is_warm_up ? -site.live : site.live;
}

std::uint32_t Watch::site_of(WatchStacks::Id stack, record::Slot slot) {
  if (stack == 0) return 0;
  const std::uint64_t key = (std::uint64_t{stack} << 16) | (std::uint64_t{slot} << 8);
  if (const Block known = site_numbers_.at(key)) return known.birth;
  if (!site_numbers_.reserve_one() || !sites_.append({.stack = stack, .slot = slot})) return 0;
  site_numbers_.insert({.address = key, .birth = sites_.size()});
  return sites_.size();
}

void Watch::count_kept(Block block, int sign) {
  const std::int64_t bytes = sign * static_cast<std::int64_t>(block.bytes);
  Pool& pool = pools_[block.slot];
  pool.kept += {.bytes = bytes, .blocks = sign};
  if (block.birth == 0) return;
  Site& site = sites_[block.birth - 1];
  if (site.peaks_seen != pool.level.peaks_reached) site.at_peak = site.live;
  site.peaks_seen = pool.level.peaks_reached;
  site.live += bytes;
}

peakgate_watch_figures_v1 Watch::figures_of(record::Slot slot) const {
  const Pool& pool = pools_[slot];
  peakgate_watch_figures_v1 figures{.peak = pool.level.peak,
                                    .end = pool.level.now,
                                    .retained = pool.kept.bytes,
                                    .retained_blocks = pool.kept.blocks,
                                    .allocated = pool.allocated.bytes,
                                    .allocated_blocks = pool.allocated.blocks,
                                    .growth = pool.repetitions.growth()};
  record::write_pool_name(slot, counters::header().accelerator, figures.pool, sizeof figures.pool);
  return figures;
}

peakgate_watch_figures_v1 Watch::figures_together() const {
  peakgate_watch_figures_v1 figures{.peak = together_.peak, .end = together_.now};
  for (const Pool& pool : pools_) {
    figures.retained += pool.kept.bytes;
    figures.retained_blocks += pool.kept.blocks;
    figures.allocated += pool.allocated.bytes;
    figures.allocated_blocks += pool.allocated.blocks;
    figures.growth += pool.repetitions.growth();
  }
  return figures;
}

Watch::Sentence Watch::fault_in(record::Slot slot, Figure figure, std::int64_t limit) const {
  using record::size_text;
  const peakgate_watch_figures_v1 own = figures_of(slot);
  Sentence text{};
  const auto add = [&](const char* format, auto... values) {
    const std::size_t used = std::strlen(text.data());
    std::snprintf(&text[used], text.size() - used, format, values...);
  };
  const auto begin = [&](const char* verb, std::int64_t bytes) {
    add("%s in %s%s: %s", verb, own.pool, slot == record::kSim ? " (simulated)" : "",
        size_text(bytes).data());
  };
  if (limit < 0) limit = allowance_of(slot);
  const std::int64_t judged = repetitions_ - (repetitions_ / 2);
  const std::int64_t each = (own.growth + judged - 1) / std::max<std::int64_t>(judged, 1);
  if (figure == Figure::kPeak && own.peak > limit) {
    begin("peaks", own.peak);
    add(", which is %s over the limit of %s", size_text(own.peak - limit).data(),
        size_text(limit).data());
  } else if (figure == Figure::kRetained && own.retained_blocks > 0) {
    begin("retains memory", own.retained);
    add(" in %ld %s%s", own.retained_blocks, slot == record::kHeap ? "block" : "tensor",
        own.retained_blocks == 1 ? "" : "s");
  } else if (figure == Figure::kGrowth && each > limit) {
    begin("grows", own.growth);
    add(" in the last %ld of %ld repetitions, %s each", judged, repetitions_,
        size_text(each).data());
    if (limit > 0) add(", where %s is allowed", size_text(limit).data());
  }
  return text;
}

PageVector<Watch::Share> Watch::shares_of(record::Slot slot, Figure figure) const {
  PageVector<Share> shares;
  for (const Site& site : sites_.all()) {
    const bool has_changed_since_peak = site.peaks_seen == pools_[slot].level.peaks_reached;
    std::int64_t bytes = site.live;
    if (figure == Figure::kPeak && has_changed_since_peak) bytes = site.at_peak;
    if (figure == Figure::kGrowth) bytes = site.growth;
    if (site.slot == slot && bytes != 0) shares.append({site.stack, bytes});
  }
  return shares;
}

std::size_t Watch::mapped_bytes() const {
  return kept_.mapped_bytes() + site_numbers_.mapped_bytes() + sites_.mapped_bytes() +
         stacks_.mapped_bytes();
}

void Watch::clear() {
  kept_.clear();
  site_numbers_.clear();
  sites_.clear();
  stacks_.clear();
}

}  // namespace peakgate::probe
