#include "virtual_gpu/contents_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace peakgate::virtual_gpu::contents {
namespace {

// Large ranges may fill only half of the file, so that they never crowd out the small ones.
constexpr std::size_t kMostInFile = std::size_t{512} << 20;
constexpr std::size_t kSmallBytes = std::size_t{1} << 20;

/// The pages of a shorter range stay in the file, where the allocator soon uses them again.
constexpr std::size_t kLeastHole = std::size_t{64} << 10;

std::size_t size_of(Range range) { return range.end - range.start; }

/// A byte's offset is its address, and a write beyond a limit on file sizes would end the process.
int file() {
  static const int descriptor = [] {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? memfd_create("virtual-gpu", MFD_CLOEXEC) : -1;
  }();
  return descriptor;
}

bool repeats(std::span<const std::byte> bytes, std::size_t period) {
  return bytes.size() <= period ||
         std::memcmp(bytes.data(), &bytes[period], bytes.size() - period) == 0;
}

}  // namespace

Store::Extents::const_iterator Store::first_after(Address address) const {
  const auto above = extents_.upper_bound(address);
  const bool is_inside = above != extents_.begin() && std::prev(above)->second.end > address;
  return is_inside ? std::prev(above) : above;
}

void Store::split_at(Address address) {
  const auto found = first_after(address);
  if (found == extents_.end() || found->first >= address) return;
  extents_.emplace(address, found->second);
  extents_[found->first].end = address;
}

bool Store::has_room(Range range) const {
  const std::size_t room = size_of(range) <= kSmallBytes ? kMostInFile : kMostInFile / 2;
  return bytes_in_file_ + size_of(range) <= room;
}

bool Store::keep(Range range, const void* from, bool is_true) {
  const ssize_t written = pwrite(file(), from, size_of(range), static_cast<off_t>(range.start));
  if (std::cmp_not_equal(written, size_of(range))) return false;
  extents_[range.start] = {.end = range.end, .is_true = is_true, .is_in_file = true};
  bytes_in_file_ += size_of(range);
  return true;
}

void Store::write(Range range, const void* from, bool is_true, std::size_t most) {
  const std::span bytes(static_cast<const std::byte*>(from), size_of(range));
  if (repeats(bytes, sizeof(Pattern))) {
    return fill(range, bytes.first(std::min(bytes.size(), sizeof(Pattern))), is_true);
  }
  forget(range);
  if (bytes.size() <= most && has_room(range)) keep(range, from, is_true);
}

void Store::fill(Range range, std::span<const std::byte> pattern, bool is_true) {
  forget(range);
  if (range.start == range.end) return;
  if (pattern.size() < size_of(range) && sizeof(Pattern) % pattern.size() != 0) return;
  Extent& extent = extents_[range.start] = {.end = range.end, .is_true = is_true};
  for (std::size_t i = 0; i < sizeof(Pattern); ++i) {
    extent.pattern[(range.start + i) % sizeof(Pattern)] = pattern[i % pattern.size()];
  }
}

void Store::copy(Address to, Range from, std::size_t most) {
  if (to == from.start) return;
  const Range target{to, to + size_of(from)};
  forget(target);
  const bool keeps_bytes = size_of(target) <= most && has_room(target);
  static std::array<std::byte, kLeastHole> between;
  for (auto it = first_after(from.start); it != extents_.end() && it->first < from.end; ++it) {
    const Extent& extent = it->second;
    const Address end = std::min(extent.end, from.end);
    if (extent.is_in_file && !keeps_bytes) continue;
    for (Address start = std::max(it->first, from.start); start < end;) {
      const std::size_t most_read = extent.is_in_file ? between.size() : sizeof(Pattern);
      const std::size_t bytes = std::min(end - start, most_read);
      read(between.data(), {start, start + bytes});
      const Address place = to + (start - from.start);
      const Range part{place, place + (extent.is_in_file ? bytes : end - start)};
      if (extent.is_in_file) {
        keep(part, between.data(), extent.is_true);
      } else {
        fill(part, std::span(between).first(bytes), extent.is_true);
      }
      start += size_of(part);
    }
  }
}

void Store::forget(Range range) {
  const auto found = first_after(range.start);
  if (found == extents_.end() || found->first >= range.end) return;
  split_at(range.start);
  split_at(range.end);
  const std::size_t before = bytes_in_file_;
  for (auto it = extents_.lower_bound(range.start);
       it != extents_.end() && it->first < range.end;) {
    if (it->second.is_in_file) bytes_in_file_ -= it->second.end - it->first;
    it = extents_.erase(it);
  }
  if (before - bytes_in_file_ < kLeastHole) return;
  fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(range.start),
            static_cast<off_t>(size_of(range)));
}

void Store::doubt(Range range) {
  split_at(range.start);
  split_at(range.end);
  for (auto it = extents_.lower_bound(range.start);
       it != extents_.end() && it->first < range.end;) {
    (it++)->second.is_true = false;
  }
}

void Store::read(void* to, Range range) const {
  for (auto it = first_after(range.start); it != extents_.end() && it->first < range.end; ++it) {
    const Extent& extent = it->second;
    const Range part{std::max(it->first, range.start), std::min(extent.end, range.end)};
    std::byte* const place = static_cast<std::byte*>(to) + (part.start - range.start);
    const std::size_t bytes = size_of(part);
    if (extent.is_in_file) {
      [[maybe_unused]] const ssize_t got =
          pread(file(), place, bytes, static_cast<off_t>(part.start));
      continue;
    }
    std::size_t done = 0;
    for (; done < std::min(bytes, sizeof(Pattern)); ++done) {
      place[done] = extent.pattern[(part.start + done) % sizeof(Pattern)];
    }
    for (; done < bytes; done *= 2) std::memcpy(place + done, place, std::min(done, bytes - done));
  }
}

Knowledge Store::knowledge(Range range, std::size_t element_bytes) const {
  Knowledge known;
  Address reached = range.start;
  const auto first = first_after(range.start);
  for (auto it = first; reached < range.end; ++it) {
    if (it == extents_.end() || it->first > reached) return {false, false, false};
    const Extent& extent = it->second;
    reached = extent.end;
    known.is_true = known.is_true && extent.is_true;
    known.is_uniform = known.is_uniform && !extent.is_in_file &&
                       extent.pattern == first->second.pattern &&
                       repeats(extent.pattern, element_bytes);
  }
  known.is_uniform = known.is_uniform || size_of(range) <= element_bytes;
  return known;
}

Range Store::known_around(Address address) const {
  auto first = first_after(address);
  if (first == extents_.end() || first->first > address) return {};
  Range range{first->first, first->second.end};
  for (auto it = std::next(first); it != extents_.end() && it->first == range.end; ++it) {
    range.end = it->second.end;
  }
  while (first != extents_.begin() && std::prev(first)->second.end == range.start) {
    range.start = (--first)->first;
  }
  return range;
}

}  // namespace peakgate::virtual_gpu::contents
