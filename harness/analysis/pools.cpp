#include "analysis/pools.h"

#include "record/heap_allowance.h"

namespace peakgate {
namespace {

/// docs/measurements.md has the noise that the tolerances stand above.
std::deque<Pool>& table() {
  using enum Unit;
  constexpr Bytes kMiB = 1 << 20;
  // clang-format off
  static std::deque<Pool> rows{
    // name, label, unit, on a device, in the total, rounding, tolerance, symptom of,
    // may be absent
    {kCudaFamily, "tensor storage on a GPU", kTensors, true, false, 1, {0.01}},
    {"hip", "tensor storage on an AMD GPU", kTensors, true, false, 1, {0.01}},
    {"xpu", "tensor storage on an Intel GPU", kTensors, true, false, 1, {0.01}},
    {kSimFamily, "tensor storage on the simulated device", kTensors, true, false, 1, {0.01}},
    {kCpuPool, "tensor storage on the host", kTensors, false, true, 1, {0.01}},
    // The floor is for the scalars that PyTorch pins by itself, as for .item().
    {"pinned", "page-locked tensor storage on the host", kTensors, false, true, 1,
     {0.01, 64 << 10}, {}, true},
    {kHeapPool, "every other live allocation, Python objects included", kBlocks, false, true, 4096,
     {0.05, 128 << 10, record::kHeapAllowance}},
    // The floor is one of the driver's pages.
    {kOtherFamily, "what other libraries hold from a GPU's driver", kBlocks, true, false, 1,
     {0.05, 2 * kMiB}, {}, true},
    // The floor is one of the allocator's large segments.
    {kReservedFamily, "what the caching allocator holds from the driver", kSegments, true, false, 1,
     {0.05, 20 * kMiB}, {kCudaFamily, "hip", "xpu"}},
    // A total would count shared pages many times.
    {kRssPool, "resident memory", kPages, false, false, kMiB, {0.10, 24 * kMiB},
     {kCpuPool, "pinned", kHeapPool}},
    {kPrivatePool, "the pages that this process alone holds", kPages, false, true, kMiB,
     {0.10, 24 * kMiB}, {kCpuPool, kHeapPool}},
    {"pinned/reserved", "what the cache of page-locked memory holds", kShown, false, false, 1, {},
     {"pinned"}, true},
    {kSharedPool, "mapped files in /dev/shm", kMappings, false, false, 1, {}, {}, true},
    {kMappedPool, "resident pages of the files that the program has mapped", kShown, false, false, 1,
     {}, {}, true},
    {kDescriptorsPool, "open files, sockets and pipes", kCount, false, false, 1, {}, {}, true}};
  // clang-format on
  return rows;
}

}  // namespace

const std::deque<Pool>& pool_table() { return table(); }

void add_to_pool_table(Pool pool) {
  if (std::ranges::count(table(), pool.name, &Pool::name) == 0) table().push_back(std::move(pool));
}

std::string_view pool_family(std::string_view pool) {
  const std::size_t number = pool.find(':');
  const std::size_t part = pool.find('/', number);
  return part == std::string_view::npos ? pool.substr(0, number) : pool.substr(part + 1);
}

const Pool& pool_of(std::string_view pool) {
  static const Pool unknown;
  const auto row = std::ranges::find(table(), pool_family(pool), &Pool::name);
  return row == table().end() ? unknown : *row;
}

}  // namespace peakgate
