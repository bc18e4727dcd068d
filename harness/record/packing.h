// How entries are written in a log: as their differences from the last entry of the same kind.
//
// An entry's first one to eight bytes go as they are, which leaves a whole number of 64-bit words.
// Each eight words get a byte that says which have changed, and each change a variable-length
// integer. A steady step takes some 20 bytes in place of 186.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>

#include "record/entries.h"

namespace peakgate::record {

/// One end of a log. Constant-initialised, and never allocates.
class Packing {
 public:
  template <typename T>
  static constexpr std::size_t kMostBytes = 8 + (sizeof(T) / 8 * 11);

  /// Returns how much of `out` it has filled.
  template <typename T>
  std::size_t pack(const T& entry, std::span<std::uint8_t, kMostBytes<T>> out) {
    T& last = last_like(entry);
    std::memcpy(out.data(), &entry, kHead<T>);
    std::size_t size = kHead<T>;
    std::size_t changes = 0;
    for (std::size_t index = 0; index < kWords<T>; ++index) {
      if (index % 8 == 0) out[changes = size++] = 0;
      const std::uint64_t change = word(entry, index) - word(last, index);
      if (change == 0) continue;
      out[changes] |= 1U << (index % 8);
      std::uint64_t rest = (change << 1) ^ -(change >> 63);  // Small, for either sign.
      for (; rest >= 0x80; rest >>= 7) out[size++] = rest | 0x80;
      out[size++] = rest;
    }
    std::memcpy(&last, &entry, sizeof entry);
    return size;
  }

  /// Takes one entry from the front of `bytes`. False if they end first.
  template <typename T>
  bool unpack(std::span<const std::uint8_t>& bytes, T& entry) {
    if (bytes.size() < kHead<T>) return false;
    std::memcpy(reinterpret_cast<char*>(&entry), bytes.data(), kHead<T>);
    T& last = last_like(entry);
    std::size_t size = kHead<T>;
    std::uint8_t changes = 0;
    const auto next = [&]() -> std::uint8_t { return ++size > bytes.size() ? 0 : bytes[size - 1]; };
    for (std::size_t index = 0; index < kWords<T>; ++index) {
      if (index % 8 == 0) changes = next();
      std::uint64_t change = 0;
      for (int shift = 0, more = (changes >> (index % 8)) & 1; more != 0 && shift < 64;
           shift += 7) {
        const std::uint64_t byte = next();
        change |= (byte & 0x7f) << shift;
        more = byte >= 0x80;
      }
      const std::uint64_t value = word(last, index) + ((change >> 1) ^ -(change & 1));
      std::memcpy(reinterpret_cast<char*>(&entry) + kHead<T> + (8 * index), &value, 8);
    }
    if (size > bytes.size()) return false;
    bytes = bytes.subspan(size);
    std::memcpy(&last, &entry, sizeof entry);
    return true;
  }

 private:
  template <typename T>
  static constexpr std::size_t kWords = (sizeof(T) - 1) / 8;
  template <typename T>
  static constexpr std::size_t kHead = sizeof(T) - (8 * kWords<T>);

  template <typename T>
  static std::uint64_t word(const T& entry, std::size_t index) {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(&entry) + kHead<T> + (8 * index), 8);
    return value;
  }

  template <typename T>
  T& last_like(const T& /*entry*/) {
    return std::get<T>(last_);
  }
  ReadingEntry& last_like(const ReadingEntry& entry) { return readings_[entry.slot % kSlotCount]; }

  template <typename... Entries>
  static std::tuple<Entries...> one_of_each(const std::variant<Entries...>&);

  decltype(one_of_each(Entry())) last_;
  std::array<ReadingEntry, kSlotCount> readings_;
};

}  // namespace peakgate::record
