#pragma once

#include <algorithm>
#include <array>
#include <bit>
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

  /// With no site. Each value must fit; the compiler's own masking would double the instructions.
  static Block of(std::uint64_t address, std::uint64_t slot, std::uint64_t bytes,
                  std::uint64_t birth) {
    static_assert(std::endian::native == std::endian::little);
    return std::bit_cast<Block>(std::array{address | (slot << 56), bytes | (birth << 40)});
  }

  explicit operator bool() const { return address != 0; }
};

/// Its top bits are the well-mixed ones.
constexpr std::uint64_t hash_address(std::uint64_t address) {
  return (address >> 3) * 0x9e37'79b9'7f4a'7c15;
}

/// Live blocks by address, kept beside the allocator so that its layout and sizes stay as they are.
///
/// Linear probing in the probe's own pages: 16 bytes a place, three to six eighths full at its
/// largest. Constant-initialised and never destroyed. Not thread-safe.
class BlockTable {
 public:
  /// Makes room for one more block. Returns false if the kernel refuses.
  bool reserve_one() {
    return has_room(capacity_) || resize(std::max(kLeastCapacity, capacity_ * 2));
  }

  /// Gives back the pages that it has outgrown.
  void shrink();

  /// Needs reserve_one(). Returns the block that had the same address, if any.
  Block insert(Block block);

  /// A hint that `address` will soon be wanted. Another thread may be changing the table.
  void prefetch(std::uint64_t address) const {
    const auto first =
        reinterpret_cast<std::uintptr_t>(__atomic_load_n(&places_, __ATOMIC_RELAXED));
    const std::size_t place = hash_address(address) >> __atomic_load_n(&shift_, __ATOMIC_RELAXED);
    for (const std::size_t ahead : {0, 64}) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<void*>(first + (place * sizeof(Block)) + ahead), 1);
    }
  }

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
    return hash_address(address) >> shift_;
  }
  [[nodiscard]] std::size_t after(std::size_t place) const { return (place + 1) & (capacity_ - 1); }
  [[nodiscard]] std::size_t find(std::uint64_t address) const;
  [[nodiscard]] bool has_room(std::size_t capacity) const { return count_ * 4 < capacity * 3; }
  bool resize(std::size_t capacity);

  static constexpr std::size_t kLeastCapacity = 4096 / sizeof(Block);

  Block* places_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
  int shift_ = 0;
};

}  // namespace peakgate::probe
