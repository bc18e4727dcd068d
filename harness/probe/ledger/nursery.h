#pragma once

#include <array>
#include <cstdint>

#include "probe/ledger/block_table.h"

namespace peakgate::probe {

/// What is known of a live block. If it has a site, `share` has what the block stands for there as
/// its `bytes`, and the site as its `birth`.
struct Tracked {
  Block block;
  Block share;
};

/// A lane's youngest blocks, each at the one place that its address gives. Most blocks die here, in
/// the processor's cache; one whose place is wanted moves on to the old blocks. Starts as zeroes.
class Nursery {
 public:
  static constexpr int kPlaceBits = 12;
  /// Where a block waits on its way out, while its line of the old blocks' table is fetched.
  static constexpr std::size_t kDoor = 1U << kPlaceBits;
  static constexpr std::size_t kPlaces = kDoor + 1;

  static std::size_t place_of(std::uint64_t address) {
    return hash_address(address) >> (64 - kPlaceBits);
  }

  /// Empties the place.
  Tracked take(std::size_t place) {
    const Tracked taken{blocks[place], blocks[place].has_site ? shares[place] : Block{}};
    blocks[place] = {};
    return taken;
  }

  void put(std::size_t place, const Tracked& tracked) {
    blocks[place] = tracked.block;
    if (tracked.block.has_site) shares[place] = tracked.share;
  }

  std::array<Block, kPlaces> blocks;
  std::array<Block, kPlaces> shares;
};

}  // namespace peakgate::probe
