#include "probe/python/free_tuples.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "probe/python/interpreter_memory.h"
#include "probe/python/python_api.h"
#include "probe/sync.h"

namespace peakgate::probe::free_tuples {
namespace {

using python::api;
using python::Memory;

constexpr int kLongest = 19;  // These and the next shorter are so rare that their lists are empty.
constexpr std::int64_t kEmptyTupleBytes = 40;

constinit int* count_of_longest = nullptr;
constinit record::Amount forgotten;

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
  for (const Memory memory : python::interpreter_memory()) {
    if (count_of_longest == nullptr) count_of_longest = search(memory);
  }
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
