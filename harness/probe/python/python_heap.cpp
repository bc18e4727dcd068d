#include "probe/python/python_heap.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "probe/imports.h"
#include "probe/ledger/counters.h"
#include "probe/ledger/ledger.h"
#include "probe/python/free_tuples.h"
#include "probe/python/python_api.h"
#include "probe/sync.h"

namespace peakgate::probe::python {
namespace {

// PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ. The raw domain is malloc.
constexpr std::array kDomains{1, 2};
constexpr std::size_t kLargestReused = 256;

constinit std::array<Allocator, kDomains.size()> real_allocators{};
constinit std::atomic<bool> is_counting = true;

/// What the real allocator takes from malloc in turn is the same memory, and is not counted again.
template <typename Function, typename... Arguments>
auto call_real(void* context, Function Allocator::* function, Arguments... arguments) {
  const Allocator& real = *static_cast<Allocator*>(context);
  const InProbe in_probe;
  return (real.*function)(real.context, arguments...);
}

[[gnu::noinline]] void* counted_although_aside(void* block, std::size_t size) {
  thread_is_aside = false;
  if (is_counting.load(kRelaxed)) ledger::add(record::kHeap, block, size);
  thread_is_aside = true;
  return block;
}

[[gnu::always_inline]] inline void* counted(void* block, std::size_t size) {
  if (thread_counts_objects && size <= kLargestReused) [[unlikely]] {
    return counted_although_aside(block, size);
  }
  return is_counting.load(kRelaxed) ? ledger::add(record::kHeap, block, size) : block;
}

void* allocate(void* context, std::size_t size) {
  return counted(call_real(context, &Allocator::allocate, size), size);
}

void* allocate_zeroed(void* context, std::size_t count, std::size_t size) {
  return counted(call_real(context, &Allocator::allocate_zeroed, count, size), count * size);
}

void* reallocate(void* context, void* block, std::size_t size) {
  const Block old = ledger::take(block);
  void* moved = call_real(context, &Allocator::reallocate, block, size);
  if (moved == nullptr) ledger::restore(old);
  return counted(moved, size);
}

void release(void* context, void* block) {
  if (is_counting.load(kRelaxed)) ledger::remove(block);
  call_real(context, &Allocator::release, block);
}

std::int64_t heap_level() { return lanes::level(record::kHeap) - free_tuples::held().bytes; }

}  // namespace

void count_objects() {
  for (std::size_t i = 0; i < kDomains.size(); ++i) {
    api.PyMem_GetAllocator(kDomains[i], &real_allocators[i]);
    Allocator counting{&real_allocators[i], allocate, allocate_zeroed, reallocate, release};
    api.PyMem_SetAllocator(kDomains[i], &counting);
  }
}

void stop_counting_objects() { is_counting = false; }

void note_collection(const char* moment, const void* /*details*/) {
  static constinit std::int64_t level_at_start = 0;  // The GIL guards it.
  record::Header& header = counters::header();
  if (std::strcmp(moment, "start") == 0) {
    level_at_start = heap_level();
    ages::freed = {};
  } else if (header.steps > 0) {
    std::int64_t freed = std::max<std::int64_t>(0, level_at_start - heap_level());
    record::Garbage& garbage = header.garbage;
    // Left alone, the collector also finds the garbage of start-up, and that of the open step.
    if (std::strcmp(moment, "stop at step") != 0) {
      const std::int64_t of_steps = std::clamp<std::int64_t>(ages::freed.of_steps, 0, freed);
      garbage.of_start_up += std::clamp<std::int64_t>(ages::freed.of_start_up, 0, freed - of_steps);
      freed = of_steps;
    }
    if (std::exchange(garbage.steps, header.steps) != header.steps) garbage.latest = 0;
    garbage.all += freed;
    garbage.latest += freed;
  }
}

std::int64_t own_heap() { return heap_level() - imports::heap_bytes; }

}  // namespace peakgate::probe::python
