#include "probe/python/free_tuples.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <utility>

#include "probe/ledger/ledger.h"
#include "probe/python/interpreter_memory.h"
#include "probe/python/python_api.h"
#include "probe/sync.h"

namespace peakgate::probe::free_tuples {
namespace {

using python::api;
using python::Memory;

constexpr int kLongest = 19;  // These and the next shorter are so rare that their lists are empty.
constexpr int kCollectorHeaderBytes = 16;
constexpr int kMostInAList = 2000;

/// How the lists' counters lie in memory, and what they count.
struct Shape {
  int stride;  ///< In ints, from one counter to the next.
  std::int64_t empty_tuple_bytes;
};

/// From 3.14 on, each counter follows its list's head, and a tuple keeps its hash.
constexpr std::array<Shape, 2> kShapes{{{1, 40}, {4, 48}}};

constinit Shape shape{};
constinit int* count_of_longest = nullptr;
constinit record::Amount forgotten;
constinit std::array<int, kLongest + 1> counts_seen{};

int count_of(int length) {
  if (count_of_longest == nullptr) return 0;
  const int place = (length - kLongest) * shape.stride;
  return std::max(0, shared(count_of_longest[place]).load(std::memory_order_relaxed));
}

/// Takes them from their list and puts them back, which allocates nothing and needs no layout.
void drop_sites_of_latest(int length, int count) {
  static constinit std::array<python::Object*, kMostInAList> room{};
  const std::span tuples = std::span(room).first(std::min(count, kMostInAList));
  for (python::Object*& tuple : tuples) tuple = api.PyTuple_New(length);
  {
    const lanes::Pause pause;
    for (const python::Object* tuple : tuples) {
      ledger::drop_site_if_newborn(reinterpret_cast<const char*>(tuple) - kCollectorHeaderBytes);
    }
  }
  for (python::Object* tuple : tuples | std::views::reverse) api.Py_DecRef(tuple);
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

int* search(Memory memory, std::size_t stride) {
  for (std::size_t at = stride; at < memory.size(); ++at) {
    const auto has = [&](auto pair) {
      return memory[at - stride] == pair[0] && memory[at] == pair[1];
    };
    with_counts(23, 29, [&](auto pair) {
      while (at < memory.size() && !has(pair)) ++at;
    });
    if (at == memory.size()) break;
    bool follows = false;
    with_counts(13, 7, [&](auto pair) { follows = has(pair); });
    if (follows) return &memory[at];
  }
  return nullptr;
}

}  // namespace

void find_counters() {
  for (const Shape& candidate : kShapes) {
    for (const Memory memory : python::interpreter_memory()) {
      if (count_of_longest != nullptr) return;
      shape = candidate;
      count_of_longest = search(memory, shape.stride);
    }
  }
}

record::Amount held() {
  record::Amount amount{.bytes = -forgotten.bytes, .blocks = -forgotten.blocks};
  for (int length = 1; length <= kLongest; ++length) {
    const int count = count_of(length);
    amount.bytes += count * (shape.empty_tuple_bytes + (length * std::int64_t{sizeof(void*)}));
    amount.blocks += count;
  }
  return amount;
}

void drop_sites_of_temporaries() {
  if (!python::thread_has_gil) return;
  for (int length = 1; length <= kLongest; ++length) {
    const int count = count_of(length);
    const int rise = count - std::exchange(counts_seen[length], count);
    // Older tuples that were used again may lie among the new ones.
    if (rise > 0) drop_sites_of_latest(length, std::min(count, 2 * rise));
  }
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
