#include "support/units.h"

#include <gmock/gmock.h>

#include "support/error.h"

namespace peakgate {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

TEST(Units, SizesAreBinaryUnlessTheUnitIsDecimal) {
  EXPECT_EQ(parse_size("512"), 512);
  EXPECT_EQ(parse_size("2K"), 2048);
  EXPECT_EQ(parse_size("512mib"), 512 << 20);
  EXPECT_EQ(parse_size(" 1.5 GiB "), 3LL << 29);
  EXPECT_EQ(parse_size("3kB"), 3000);
  EXPECT_EQ(parse_size("1.1MB"), 1'100'000);
  EXPECT_EQ(parse_size("2TB"), 2'000'000'000'000);
}

TEST(Units, ABadSizeNamesItsCause) {
  for (const auto& bad :
       std::vector<std::pair<const char*, const char*>>{{"-1M", "negative"},
                                                        {"3 parsecs", "unknown unit"},
                                                        {"1e3", "unknown unit"},
                                                        {"", "number"},
                                                        {"inf", "number"},
                                                        {"1,5G", "comma"},
                                                        {"1.5", "whole"},
                                                        {"99999999T", "too large"}}) {
    EXPECT_THAT([&] { parse_size(bad.first); }, ThrowsMessage<InputError>(HasSubstr(bad.second)));
  }
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("90"), 90s);
  EXPECT_EQ(parse_duration("0.5s"), 500ms);
  EXPECT_EQ(parse_duration("10m"), 10min);
  EXPECT_THROW(parse_duration("0"), InputError);
  EXPECT_THROW(parse_duration("9999999h"), InputError);
}

TEST(Units, AShareNeedsItsPercentSign) {
  EXPECT_DOUBLE_EQ(parse_share("2.5 %"), 0.025);
  EXPECT_THROW(parse_share("1"), InputError);
}

TEST(Units, SizesPrintWithThreeDigits) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536), "1.50 KiB");
  EXPECT_EQ(format_size(32 << 20), "32.0 MiB");
  EXPECT_EQ(format_size(983'040'000), "938 MiB");
}

}  // namespace
}  // namespace peakgate
