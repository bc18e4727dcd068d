#include "analysis/sites/stack_gains.h"

#include <gtest/gtest.h>

namespace peakgate {
namespace {

constexpr Bytes kSample = 1 << 20;

/// One stack, whose early blocks are all released while it gains `born` in others.
StackGain gain_of(Bytes early, bool is_sampled, Bytes born, Bytes exact) {
  const auto origin = std::make_shared<const Origin>();
  const SiteCount before{
      .origin = origin, .is_early = true, .is_estimate = is_sampled, .now = early};
  const SiteCount after{.origin = origin, .now = born};
  return stack_gains({{&after, 1}}, {{&before, 1}}, exact).at(origin.get());
}

TEST(StackGains, OneThinSampleDoesNotCancelAPile) {
  const StackGain gain = gain_of(kSample, /*is_sampled=*/true, 70'000, 66'500);
  EXPECT_EQ(gain.bytes(), 66'500);
  EXPECT_TRUE(gain.is_estimate);
  EXPECT_EQ(gain_of(kSample, /*is_sampled=*/true, 70'000, 900'000).bytes(), 70'000);
}

TEST(StackGains, ALossThatTheCounterBearsOutStands) {
  EXPECT_EQ(gain_of(3 * kSample, /*is_sampled=*/true, 3 * kSample, 0).bytes(), 0);
  EXPECT_EQ(gain_of(kSample, /*is_sampled=*/true, 0, -5 * kSample).bytes(), -kSample);
  EXPECT_EQ(gain_of(kSample, /*is_sampled=*/false, kSample, 70'000).bytes(), 0);
}

}  // namespace
}  // namespace peakgate
