#include "probe/block_table.h"

#include <sys/mman.h>

#include <bit>
#include <utility>

#include "probe/sync.h"

namespace peakgate::probe {

std::size_t BlockTable::find(std::uint64_t address) const {
  std::size_t place = home(address);
  while (places_[place] && places_[place].address != address) place = after(place);
  return place;
}

Block BlockTable::insert(Block block) {
  const Block replaced = std::exchange(places_[find(block.address)], block);
  if (!replaced) ++count_;
  return replaced;
}

Block BlockTable::erase(std::uint64_t address) {
  if (count_ == 0) return {};
  std::size_t hole = find(address);
  const Block erased = places_[hole];
  if (!erased) return {};
  --count_;
  // Pull later blocks back over the hole, so that lookups need no tombstones.
  const std::size_t mask = capacity_ - 1;
  for (std::size_t place = after(hole); places_[place]; place = after(place)) {
    if (((place - home(places_[place].address)) & mask) >= ((place - hole) & mask)) {
      places_[hole] = places_[place];
      hole = place;
    }
  }
  places_[hole] = {};
  return erased;
}

void BlockTable::clear() {
  if (places_ != nullptr) munmap(places_, mapped_bytes());
  *this = {};
}

bool BlockTable::grow() {
  constexpr std::size_t kFirstCapacity = 4096 / sizeof(Block);
  const KeepErrno keep_errno;
  BlockTable larger;
  larger.capacity_ = capacity_ == 0 ? kFirstCapacity : capacity_ * 2;
  larger.shift_ = 64 - std::countr_zero(larger.capacity_);
  // Populated at once, so that the size to leave out of `rss` is known exactly.
  void* pages = mmap(nullptr, larger.mapped_bytes(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) return false;
  larger.places_ = static_cast<Block*>(pages);
  for (std::size_t place = 0; place < capacity_; ++place) {
    if (places_[place]) larger.insert(places_[place]);
  }
  clear();
  *this = larger;
  return true;
}

}  // namespace peakgate::probe
