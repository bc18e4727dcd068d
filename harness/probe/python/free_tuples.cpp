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
constexpr std::int64_t kEmptyTupleBytes = 40;
constexpr int kCollectorHeaderBytes = 16;
constexpr int kMostInAList = 2000;

constinit int* count_of_longest = nullptr;
constinit record::Amount forgotten;
constinit std::array<int, kLongest + 1> counts_seen{};

int count_of(int length) {
  if (count_of_longest == nullptr) return 0;
  return std::max(0, shared(count_of_longest[length - kLongest]).load(std::memory_order_relaxed));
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
  for (int length = 1; length <= kLongest; ++length) {
    const int count = count_of(length);
    amount.bytes += count * (kEmptyTupleBytes + (length * std::int64_t{sizeof(void*)}));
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
