#include "probe/python/free_tuples.h"

#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "probe/python/python_api.h"
#include "probe/sync.h"

namespace peakgate::probe::free_tuples {
namespace {

using python::api;
using Memory = std::span<int>;

constexpr int kLongest = 19;  // These and the next shorter are so rare that their lists are empty.
constexpr std::int64_t kEmptyTupleBytes = 40;

constinit int* count_of_longest = nullptr;
constinit record::Amount forgotten;

/// The variables of the program or library that has the interpreter.
Memory static_data() {
  Memory found;
  const auto look = [](dl_phdr_info* module, std::size_t /*size*/, void* result) {
    const auto none = reinterpret_cast<std::uintptr_t>(api.none);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const std::uintptr_t first = (module->dlpi_addr + segment.p_vaddr) & ~(sizeof(int) - 1);
      if (segment.p_type != PT_LOAD || none - first >= segment.p_memsz) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      *static_cast<Memory*>(result) = {reinterpret_cast<int*>(first),
                                       segment.p_memsz / sizeof(int)};
    }
    return 0;
  };
  dl_iterate_phdr(look, &found);
  return found;
}

/// Leaves `shorter` and `longest` tuples in the last two lists while it calls `look`.
template <typename Look>
void with_counts(int shorter, int longest, Look look) {
  std::array<std::array<python::Object*, 32>, 2> taken{};
  for (int list = 0; list < 2; ++list) {
    for (python::Object*& tuple : taken[list]) tuple = api.PyTuple_New(kLongest - 1 + list);
  }
  const auto release = [&](int list, int count) {
    for (python::Object*& tuple : std::span(taken[list]).first(count)) {
      api.Py_DecRef(std::exchange(tuple, nullptr));
    }
  };
  release(0, shorter);
  release(1, longest);
  look(std::array{shorter, longest});
  release(0, 32);
  release(1, 32);
}

int* search(Memory memory) {
  for (auto next = memory.begin(); next != memory.end(); ++next) {
    bool follows = false;
    with_counts(23, 29, [&](auto pair) {
      next = std::search(next, memory.end(), pair.begin(), pair.end());
    });
    if (next == memory.end()) break;
    with_counts(13, 7, [&](auto pair) { follows = std::equal(pair.begin(), pair.end(), next); });
    if (follows) return &next[1];
  }
  return nullptr;
}

}  // namespace

void find_counters() {
  const Memory data = static_data();
  int* found = search(data);
  // Only in 3.10 are they in an interpreter that is not static.
  auto* interpreter = static_cast<int*>(api.PyInterpreterState_Main());
  if (found == nullptr && (interpreter < data.data() || interpreter >= data.data() + data.size())) {
    found = search({interpreter, malloc_usable_size(interpreter) / sizeof(int)});
  }
  count_of_longest = found;
}

record::Amount held() {
  record::Amount amount{.bytes = -forgotten.bytes, .blocks = -forgotten.blocks};
  for (int length = 1; length <= kLongest && count_of_longest != nullptr; ++length) {
    const int count =
        std::max(0, shared(count_of_longest[length - kLongest]).load(std::memory_order_relaxed));
    amount.bytes += count * (kEmptyTupleBytes + (length * std::int64_t{sizeof(void*)}));
    amount.blocks += count;
  }
  return amount;
}

void lose_counters() {
  count_of_longest = nullptr;
  forgotten = {};
}

void forget() {
  forgotten = {};
  forgotten = held();
}

}  // namespace peakgate::probe::free_tuples
