// The known bytes of device memory, by address range. Not thread-safe.
//
// They lie in a sparse file in memory that is never mapped, so that they are in none of the
// process's pools. A range that is all one value needs no room there.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory_resource>
#include <span>

#include "virtual_gpu/contents.h"

namespace peakgate::virtual_gpu::contents {

struct Range {
  Address start = 0;
  Address end = 0;

  auto operator<=>(const Range&) const = default;
};

struct Knowledge {
  bool is_whole = true;    // Every byte is known.
  bool is_true = true;     // And is what a card would hold.
  bool is_uniform = true;  // And all elements are alike.
};

class Store {
 public:
  explicit Store(std::pmr::memory_resource* heap) : extents_(heap) {}

  /// Forgets the range instead if there is no room for it, or if it is over `most` and not uniform.
  void write(Range range, const void* from, bool is_true, std::size_t most);
  void fill(Range range, std::span<const std::byte> pattern, bool is_true);
  void copy(Address to, Range from, std::size_t most);
  void forget(Range range);

  /// Keeps the bytes, as made-up ones.
  void doubt(Range range);

  /// Leaves `to` as it is where nothing is known.
  void read(void* to, Range range) const;
  [[nodiscard]] Knowledge knowledge(Range range, std::size_t element_bytes) const;

  /// The known bytes on both sides of an address, up to the nearest gaps. May be empty.
  [[nodiscard]] Range known_around(Address address) const;

 private:
  /// The byte at an address is at that address's remainder here.
  using Pattern = std::array<std::byte, 16>;

  struct Extent {
    Address end = 0;
    bool is_true = false;
    bool is_in_file = false;
    Pattern pattern{};
  };
  using Extents = std::pmr::map<Address, Extent>;

  [[nodiscard]] Extents::const_iterator first_after(Address address) const;
  void split_at(Address address);
  bool keep(Range range, const void* from, bool is_true);
  [[nodiscard]] bool has_room(Range range) const;

  Extents extents_;
  std::size_t bytes_in_file_ = 0;
};

}  // namespace peakgate::virtual_gpu::contents
