#include "analysis/advice.h"

#include <gtest/gtest.h>

#include <array>

namespace peakgate {
namespace {

std::string holder_of(Bytes gain, Shape shape) {
  const std::array<Holder, 2> holders{{{.bytes = 128 << 10, .count = 1, .text = "inputs"},
                                       {.bytes = 8 << 10, .count = 64, .text = "labels[*]"}}};
  Attribution cause{.sites = {{.bytes = gain}}};
  set_holders(cause, holders, kCpuPool, shape, kTrainPhase);
  return cause.holder;
}

TEST(Holders, APileThatAccountsForTheGrowthComesBeforeALargerBatchOfItsLine) {
  EXPECT_EQ(holder_of(8 << 10, Shape::kLeak), "labels[*]");
  EXPECT_EQ(holder_of(128 << 10, Shape::kLeak), "inputs");
  EXPECT_EQ(holder_of(8 << 10, Shape::kSpike), "inputs");
}

}  // namespace
}  // namespace peakgate
