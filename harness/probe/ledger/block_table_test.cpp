#include "probe/ledger/block_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace peakgate::probe {
namespace {

TEST(BlockTable, AgreesWithAMapThroughRandomChanges) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  BlockTable table;
  std::map<std::uint64_t, std::uint64_t> model;
  for (std::uint64_t turn = 1; turn <= 200'000; ++turn) {
    const std::uint64_t address = 16 * (1 + (random() % 5000));
    const std::uint64_t expected = model.contains(address) ? model[address] : 0;
    Block found{};
    if (random() % 2 == 0) {
      ASSERT_TRUE(table.reserve_one());
      found = table.insert({.address = address, .bytes = turn});
      model[address] = turn;
    } else {
      found = table.erase(address);
      model.erase(address);
    }
    ASSERT_EQ(static_cast<bool>(found), expected != 0);
    ASSERT_EQ(std::uint64_t{found.bytes}, expected);
  }
}

TEST(BlockTable, TakesAtMost64BytesABlock) {
  BlockTable table;
  for (std::uint64_t count = 1; count <= 100'000; ++count) {
    ASSERT_TRUE(table.reserve_one());
    table.insert({.address = count * 64});
    ASSERT_LE(table.mapped_bytes(), 4096 + (64 * count));
  }
}

}  // namespace
}  // namespace peakgate::probe
