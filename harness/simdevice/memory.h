#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <unordered_map>

namespace peakgate::sim {

/// The simulated device's memory: host pages that stay out of every host pool.
///
/// A charged block is a tensor's: it is rounded up to 512 bytes, counted, and reported to LibTorch
/// as CUDA's caching allocator reports. A scratch block is a CPU kernel's temporary, which a device
/// kernel would not need, and is not counted. Thread-safe, and never destroyed.
class DeviceMemory {
 public:
  static DeviceMemory& instance();

  enum class Use : std::uint8_t { kTensor, kScratch };

  /// Throws c10::OutOfMemoryError if a tensor does not fit, or scratch is larger than the whole
  /// device. `bytes` is not 0.
  void* allocate(std::size_t bytes, Use use);

  /// Counts a scratch block from now on. Throws c10::OutOfMemoryError if it does not fit.
  void charge(void* block);

  /// Returns false for a block that is not the device's.
  bool release(void* block);

  std::int64_t allocated_bytes();
  std::int64_t peak_bytes();
  void reset_peak();
  void set_capacity(std::int64_t bytes);

 private:
  /// Whole pages from the kernel, announced to the probe so that it can leave them out.
  class Pages : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* pages, std::size_t bytes, std::size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
  };

  struct Block {
    std::int64_t bytes = 0;
    bool is_charged = false;
  };

  DeviceMemory();
  void require_room(std::int64_t bytes) const;
  void report(void* block, std::int64_t change);

  std::mutex mutex_;
  Pages pages_;
  std::pmr::unsynchronized_pool_resource pool_;
  std::pmr::unordered_map<void*, Block> blocks_{&pool_};  // Not on the heap, which is measured.
  std::int64_t allocated_ = 0;
  std::int64_t peak_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace peakgate::sim
