#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace peakgate::probe {

struct Block {
  static constexpr std::uint64_t kMaxBytes = (std::uint64_t{1} << 40) - 1;
  static constexpr std::uint32_t kBirthMask = (1U << 24) - 1;

  std::uint64_t address : 56;  // 0 marks an empty place.
  std::uint64_t slot : 7;
  std::uint64_t has_site : 1;
  std::uint64_t bytes : 40;
  std::uint64_t birth : 24;  // By a clock that ticks at each step and stretch.

  explicit operator bool() const { return address != 0; }
};

/// Mixes an address. Callers may pick a table by the top byte; the table uses the bits below it.
constexpr std::uint64_t hash_address(std::uint64_t address) {
  return (address >> 3) * 0x9e37'79b9'7f4a'7c15;
}

/// Live blocks by address, kept beside the allocator so that its layout and sizes stay as they are.
///
/// Linear probing in pages taken straight from the kernel: 16 bytes a place, a quarter to half full
/// at its largest. Constant-initialised and never destroyed. Not thread-safe.
class BlockTable {
 public:
  /// Makes room for one more block. Returns false if the kernel refuses.
  bool reserve_one() { return (count_ + 1) * 2 <= capacity_ || grow(); }

  /// Needs reserve_one(). Returns the block that had the same address, if any.
  Block insert(Block block);

  /// Empty if there is none.
  [[nodiscard]] Block at(std::uint64_t address) const {
    return count_ == 0 ? Block{} : places_[find(address)];
  }

  /// Returns the removed block, or an empty one.
  Block erase(std::uint64_t address);

  /// Forgets every block, and gives the pages back.
  void clear();

  /// Empty ones too.
  [[nodiscard]] std::span<const Block> places() const { return {places_, capacity_}; }

  [[nodiscard]] std::size_t mapped_bytes() const { return capacity_ * sizeof(Block); }

 private:
  [[nodiscard]] std::size_t home(std::uint64_t address) const {
    return (hash_address(address) << 8) >> shift_;
  }
  [[nodiscard]] std::size_t after(std::size_t place) const { return (place + 1) & (capacity_ - 1); }
  [[nodiscard]] std::size_t find(std::uint64_t address) const;
  bool grow();

  Block* places_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
  int shift_ = 0;
};

}  // namespace peakgate::probe
