#include "probe/ledger/block_table.h"

#include <bit>
#include <utility>

#include "probe/own_pages.h"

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

void BlockTable::shrink() {
  if (count_ == 0) return clear();
  std::size_t capacity = capacity_;
  while (capacity > kLeastCapacity && has_room(capacity / 2)) capacity /= 2;
  if (capacity != capacity_) resize(capacity);
}

bool BlockTable::resize(std::size_t capacity) {
  BlockTable resized;
  resized.capacity_ = capacity;
  resized.shift_ = 64 - std::countr_zero(capacity);
  resized.places_ = map_own_pages<Block>(resized.mapped_bytes());
  if (resized.places_ == nullptr) return false;
  for (std::size_t place = 0; place < capacity_; ++place) {
    if (places_[place]) resized.insert(places_[place]);
  }
  clear();
  *this = resized;
  return true;
}

}  // namespace peakgate::probe
