#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "analysis/fit/fit.h"

namespace peakgate {
namespace {

constexpr Bytes kMiB = 1 << 20;
constexpr Bytes kLimit = 80'000 * kMiB;

using Need = std::function<Bytes(std::int64_t)>;

/// The allocator wastes `waste` percent of what the job needs.
Search searched(const Range& range, const Need& need, Bytes waste = 0) {
  Search search{.capacity = kLimit, .limit = kLimit};
  while (const auto value = next_value(search, range)) {
    EXPECT_EQ(std::ranges::count(search.trials, *value, &Trial::value), 0);
    const Bytes wasted = need(*value) / 100 * waste;
    const bool fits = need(*value) + wasted <= kLimit;
    search.trials.push_back({.value = *value,
                             .end = fits ? Trial::End::kFits : Trial::End::kRunsOut,
                             .needed = std::min(need(*value), kLimit),
                             .taken = std::min(need(*value) + wasted, kLimit),
                             .wasted = fits ? 0 : kLimit * waste / (100 + waste)});
  }
  return search;
}

void expect_edge(const Need& need, Bytes waste, std::size_t most_trials) {
  const Range range{.name = "batch", .low = 1, .high = 100'000};
  std::int64_t edge = 0;
  while (edge < range.high && need(edge + 1) + (need(edge + 1) / 100 * waste) <= kLimit) ++edge;
  const Search search = searched(range, need, waste);
  ASSERT_NE(search.largest(), nullptr);
  EXPECT_EQ(search.largest()->value, edge);
  EXPECT_LE(search.trials.size(), most_trials) << "for an edge at " << edge;
}

TEST(Search, FindsTheEdgeOfALineInAFewTrials) {
  for (const Bytes fixed : {0, 2000, 60'000}) {
    for (const Bytes unit : {3, 150, 5000}) {
      for (const Bytes waste : {0, 8})
        expect_edge([=](auto n) { return (fixed + (unit * n)) * kMiB; }, waste, 7);
    }
  }
}

// Halving this range would take 18 trials.
TEST(Search, FindsAnEdgeThatNoLinePredicts) {
  for (Bytes bend = 20; bend < 100 * kMiB; bend *= 3)
    expect_edge([=](auto n) { return (1000 * kMiB) + (n * 100'000) + (n * n * bend); }, 5, 18);
  for (std::int64_t cliff = 2; cliff < 100'000; cliff = (cliff * 3) + 1) {
    expect_edge([=](auto n) { return n < cliff ? kMiB : 2 * kLimit; }, 0, 36);
    expect_edge([=](auto n) { return n < cliff ? (1000 + (n / 2)) * kMiB : 2 * kLimit; }, 0, 36);
  }
}

TEST(Search, KeepsToTheStrideAndEndsWithTheRange) {
  const auto need = [](std::int64_t n) { return n * 1000 * kMiB; };
  const Search search = searched({.name = "batch", .low = 3, .high = 500, .stride = 7}, need);
  EXPECT_EQ(search.largest()->value, 80);
  EXPECT_EQ(search.smallest_too_large()->value, 87);
  const Search short_one = searched({.name = "batch", .low = 1, .high = 20}, need);
  EXPECT_EQ(short_one.largest()->value, 20);
  EXPECT_EQ(short_one.trials.size(), 2);
}

}  // namespace
}  // namespace peakgate
