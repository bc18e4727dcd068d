#include "simdevice/memory.h"

#include <c10/core/Allocator.h>
#include <c10/util/Exception.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "peakgate/probe_api.h"
#include "record/layout.h"

namespace peakgate::sim {
namespace {

constexpr std::size_t kBlockRounding = 512;
constexpr std::size_t kAlignment = 64;

c10::Device sim_zero() { return {c10::DeviceType::PrivateUse1, 0}; }

std::int64_t round_up(std::size_t bytes, std::size_t unit) {
  return static_cast<std::int64_t>((bytes + unit - 1) / unit * unit);
}

std::int64_t whole_pages(std::size_t bytes) {
  return round_up(bytes, static_cast<std::size_t>(getpagesize()));
}

void tell_probe(std::int64_t resident_change) {
  static auto* const tell =
      detail::find_in_probe(&peakgate_simulated_pages_v1, "peakgate_simulated_pages_v1");
  if (tell != nullptr) tell(resident_change);
}

}  // namespace

void* DeviceMemory::Pages::do_allocate(std::size_t bytes, std::size_t alignment) {
  // The pool aligns its chunks to their block size, which can be more than a page.
  const std::size_t size = whole_pages(bytes);
  const std::size_t slack = whole_pages(alignment) - whole_pages(1);
  auto* const area = static_cast<char*>(
      mmap(nullptr, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (area == MAP_FAILED) throw std::bad_alloc();
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(area) % alignment;
  if (before != 0) munmap(area, before);
  if (before != slack) munmap(area + before + size, slack - before);

  // Populated at once, so that the amount to leave out of the host's pools is exact.
  tell_probe(whole_pages(bytes));
  void* pages = mmap(area + before, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
  if (pages != MAP_FAILED) return pages;
  do_deallocate(area + before, bytes, alignment);
  throw std::bad_alloc();
}

void DeviceMemory::Pages::do_deallocate(void* pages, std::size_t bytes, std::size_t /*alignment*/) {
  munmap(pages, bytes);
  tell_probe(-whole_pages(bytes));
}

DeviceMemory::DeviceMemory()
    : pool_({.max_blocks_per_chunk = 16, .largest_required_pool_block = 1U << 20}, &pages_) {
  if (const char* limit = std::getenv(record::kDeviceLimitVariable); limit != nullptr) {
    capacity_ = std::strtoll(limit, nullptr, 10);
  }
}

DeviceMemory& DeviceMemory::instance() {
  static auto* const memory = new DeviceMemory;  // Static tensors are freed after static objects.
  return *memory;
}

void* DeviceMemory::allocate(std::size_t bytes, Use use) {
  const std::int64_t rounded = round_up(bytes, kBlockRounding);
  const bool is_charged = use == Use::kTensor;
  const std::scoped_lock hold(mutex_);
  if (is_charged || rounded > capacity_) require_room(rounded);
  void* block = pool_.allocate(rounded, kAlignment);
  blocks_[block] = {.bytes = rounded, .is_charged = is_charged};
  if (is_charged) report(block, rounded);
  return block;
}

void DeviceMemory::charge(void* block) {
  const std::scoped_lock hold(mutex_);
  Block& entry = blocks_.at(block);
  if (entry.is_charged) return;
  require_room(entry.bytes);
  entry.is_charged = true;
  report(block, entry.bytes);
}

bool DeviceMemory::release(void* block) {
  const std::scoped_lock hold(mutex_);
  const auto found = blocks_.find(block);
  if (found == blocks_.end()) return false;
  const Block entry = found->second;
  blocks_.erase(found);
  if (entry.is_charged) report(block, -entry.bytes);
  pool_.deallocate(block, entry.bytes, kAlignment);
  return true;
}

std::int64_t DeviceMemory::allocated_bytes() {
  const std::scoped_lock hold(mutex_);
  return allocated_;
}

std::int64_t DeviceMemory::peak_bytes() {
  const std::scoped_lock hold(mutex_);
  return peak_;
}

void DeviceMemory::reset_peak() {
  const std::scoped_lock hold(mutex_);
  peak_ = allocated_;
}

void DeviceMemory::set_capacity(std::int64_t bytes) {
  const std::scoped_lock hold(mutex_);
  capacity_ = bytes;
}

void DeviceMemory::require_room(std::int64_t bytes) const {
  if (capacity_ == 0 || bytes <= capacity_ - allocated_) return;
  c10::reportOutOfMemoryToProfiler(bytes, allocated_, allocated_, sim_zero());
  TORCH_CHECK_WITH(OutOfMemoryError, false, "Simulated device out of memory. Tried to allocate ",
                   bytes, " bytes with ", allocated_, " of ", capacity_, " in use.");
}

void DeviceMemory::report(void* block, std::int64_t change) {
  allocated_ += change;
  peak_ = std::max(peak_, allocated_);
  c10::reportMemoryUsageToProfiler(block, change, allocated_, allocated_, sim_zero());
}

}  // namespace peakgate::sim
