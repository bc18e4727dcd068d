#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>

#include "probe/ledger/block_table.h"
#include "probe/ledger/counters.h"
#include "probe/sync.h"

namespace peakgate::probe {

/// A number other than 0 for each of some addresses. Thread-safe, constant-initialised, and never
/// destroyed. While it is empty, a look costs one load.
class AddressMap {
 public:
  void put(std::uint64_t address, std::uint64_t value) {
    const InProbe in_probe;
    const std::scoped_lock hold(lock_);
    const auto before = static_cast<std::int64_t>(table_.mapped_bytes());
    if (!table_.reserve_one()) return counters::fail(ENOMEM);
    counters::leave_out(static_cast<std::int64_t>(table_.mapped_bytes()) - before);
    if (!table_.insert(std::bit_cast<Block>(std::array{key_of(address), value}))) ++size_;
  }

  /// 0 if there is none.
  std::uint64_t at(std::uint64_t address) {
    if (size_.load(kRelaxed) == 0) return 0;
    const InProbe in_probe;
    const std::scoped_lock hold(lock_);
    return value_of(table_.at(key_of(address)));
  }

  /// The same, and removes it.
  std::uint64_t take(std::uint64_t address) {
    if (size_.load(kRelaxed) == 0) return 0;
    const InProbe in_probe;
    const std::scoped_lock hold(lock_);
    const Block entry = table_.erase(key_of(address));
    if (entry) --size_;
    return value_of(entry);
  }

  [[nodiscard]] std::int64_t size() const { return size_.load(kRelaxed); }

  /// For the child of a fork, where another thread's change may be half made.
  void abandon() {
    table_ = {};
    size_ = 0;
    lock_.unlock();
  }

 private:
  static std::uint64_t key_of(std::uint64_t address) { return address << 8 >> 8; }
  static std::uint64_t value_of(Block entry) {
    return entry ? std::bit_cast<std::array<std::uint64_t, 2>>(entry)[1] : 0;
  }

  SpinLock lock_;
  BlockTable table_;
  std::atomic<std::int64_t> size_ = 0;
};

inline std::uint64_t number_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

inline void* address_at(std::uint64_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace peakgate::probe
