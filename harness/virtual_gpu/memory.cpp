#include "virtual_gpu/memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <ranges>

#include "virtual_gpu/calls.h"
#include "virtual_gpu/locked.h"
#include "virtual_gpu/machine.h"

namespace peakgate::virtual_gpu::memory {
namespace {

/// Expandable segments reserve more than a whole card for each stream.
constexpr std::size_t kSpaceBytes = std::size_t{16} << 40;

/// Blocks under half a page share pages.
constexpr std::size_t kSmallUnit = 512;

std::atomic<Address> space_start = 0;

struct Entry {
  std::size_t bytes;
  int device;
  bool has_memory;
  std::size_t requested = 0;
};

struct State {
  std::map<Address, std::size_t> gaps;
  std::map<Address, Entry> blocks;
  std::map<int, std::size_t> taken;
  std::map<Address, std::size_t> pinned;
};

std::size_t round_up(std::size_t number, std::size_t unit) {
  return (number + unit - 1) / unit * unit;
}

void open_space(const Locked<State>& state) {
  // Not through mmap, which the probe would count as the program's own mapping.
  const long start = syscall(SYS_mmap, nullptr, kSpaceBytes + kPageBytes, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == -1) refuse("cudaMalloc under a limit on address space (ulimit -v)");
  space_start = round_up(start, kPageBytes);
  state->gaps[space_start] = kSpaceBytes;
}

/// From the top of the highest gap that fits, as Linux places the driver's own reservations. The
/// order matters, since PyTorch's allocator breaks ties between cached blocks by address. A driver
/// also fills the ends of its reservations with later, small blocks, which is not copied.
Address place(const Locked<State>& state, const Entry& entry, std::size_t alignment) {
  if (space_start == 0) open_space(state);
  auto& gaps = state->gaps;
  for (const auto [gap, bytes] : std::views::reverse(gaps)) {
    if (bytes < entry.bytes) continue;
    const Address start = (gap + bytes - entry.bytes) / alignment * alignment;
    if (start < gap) continue;
    const Address end = start + entry.bytes;
    gaps.erase(gap);
    if (start > gap) gaps[gap] = start - gap;
    if (end < gap + bytes) gaps[end] = gap + bytes - end;
    state->blocks[start] = entry;
    return start;
  }
  return 0;
}

void add_gap(const Locked<State>& state, Address start, std::size_t bytes) {
  auto& gaps = state->gaps;
  if (const auto above = gaps.extract(start + bytes)) bytes += above.mapped();
  const auto next = gaps.lower_bound(start);
  const auto below = next == gaps.begin() ? gaps.end() : std::prev(next);
  if (below != gaps.end() && below->first + below->second == start) {
    below->second += bytes;
  } else {
    gaps[start] = bytes;
  }
}

}  // namespace

bool is_device_address(Address address) {
  const Address start = space_start;
  return start != 0 && address - start < kSpaceBytes;
}

Address allocate(int device, std::size_t bytes) {
  if (bytes > machine().memory) return 0;
  const std::size_t unit = bytes < kPageBytes / 2 ? kSmallUnit : kPageBytes;
  const Entry entry{round_up(bytes, unit), device, true, bytes};
  if (!take(device, entry.bytes)) return 0;
  const Locked<State> state;
  const Address start = place(state, entry, unit);
  if (start == 0) state->taken[device] -= entry.bytes;
  return start;
}

Address reserve(int device, std::size_t bytes) {
  return place(Locked<State>(), {round_up(bytes, kPageBytes), device, false}, kPageBytes);
}

bool release(Address start) {
  const std::optional<Block> block = block_at(start);
  if (!block || block->start != start) return false;
  contents::forget(start, block->bytes);
  const Locked<State> state;
  const auto entry = state->blocks.extract(start);
  if (!entry) return false;
  if (entry.mapped().has_memory) state->taken[block->device] -= block->bytes;
  add_gap(state, start, block->bytes);
  return true;
}

std::optional<Block> block_at(Address address) {
  const Locked<State> state;
  const auto above = state->blocks.upper_bound(address);
  if (above == state->blocks.begin()) return std::nullopt;
  const auto& [start, entry] = *std::prev(above);
  if (address - start >= entry.bytes) return std::nullopt;
  return Block{start, entry.bytes, entry.device, entry.requested};
}

bool take(int device, std::size_t bytes) {
  open_context(device);
  const Locked<State> state;
  std::size_t& taken = state->taken[device];
  if (bytes > machine().memory - machine().context - taken) return false;
  taken += bytes;
  return true;
}

void give_back(int device, std::size_t bytes) { Locked<State>()->taken[device] -= bytes; }

std::size_t free_bytes(int device) {
  return machine().memory - machine().context - Locked<State>()->taken[device];
}

void pin(const void* start, std::size_t bytes) {
  Locked<State>()->pinned[address_of(start)] = bytes;
}

std::size_t unpin(const void* start) {
  const Locked<State> state;
  const auto entry = state->pinned.extract(address_of(start));
  return entry ? entry.mapped() : 0;
}

bool is_pinned(const void* address) {
  const Locked<State> state;
  const auto above = state->pinned.upper_bound(address_of(address));
  if (above == state->pinned.begin()) return false;
  const auto& [start, bytes] = *std::prev(above);
  return address_of(address) - start < bytes;
}

void copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const bool is_to_device = is_device_address(address_of(to));
  const bool is_from_device = is_device_address(address_of(from));
  if (is_to_device && is_from_device) {
    contents::copy(address_of(to), address_of(from), bytes);
  } else if (is_to_device) {
    contents::poke(address_of(to), from, bytes, /*is_true=*/true);
  } else if (is_from_device) {
    contents::copy_out(to, address_of(from), bytes);
  } else {
    std::memmove(to, from, bytes);
  }
}

void fill(void* to, std::span<const std::byte> pattern, std::size_t bytes) {
  if (is_device_address(address_of(to))) return contents::fill(address_of(to), pattern, bytes);
  auto* const host = static_cast<std::byte*>(to);
  for (std::size_t i = 0; i < bytes; ++i) host[i] = pattern[i % pattern.size()];
}

}  // namespace peakgate::virtual_gpu::memory
