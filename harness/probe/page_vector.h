#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "probe/own_pages.h"

namespace peakgate::probe {

/// A growing array in the probe's own pages. Only clear() gives them back. Not thread-safe.
template <typename T>
class PageVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// False if the kernel refuses.
  bool append(const T& value) {
    if ((size_ + 1) * sizeof(T) > mapped_bytes_ && !grow()) return false;
    values_[size_++] = value;
    return true;
  }

  void drop_last() { --size_; }

  void clear() {
    if (values_ != nullptr) munmap(static_cast<void*>(values_), mapped_bytes_);
    *this = {};
  }

  [[nodiscard]] std::span<T> all() const { return {values_, size_}; }
  T& operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t mapped_bytes() const { return mapped_bytes_; }

 private:
  bool grow() {
    constexpr std::size_t kPageBytes = 4096;
    static_assert(sizeof(T) <= kPageBytes);
    const std::size_t bytes = std::max(kPageBytes, mapped_bytes_ * 2);
    T* pages = map_own_pages<T>(bytes);
    if (pages == nullptr) return false;
    std::copy_n(values_, size_, pages);
    if (values_ != nullptr) munmap(static_cast<void*>(values_), mapped_bytes_);
    values_ = pages;
    mapped_bytes_ = bytes;
    return true;
  }

  T* values_ = nullptr;
  std::size_t size_ = 0;
  std::size_t mapped_bytes_ = 0;
};

}  // namespace peakgate::probe
