#include "runner/process_record.h"

#include <gtest/gtest.h>

#include "record/packing.h"

namespace peakgate {
namespace {

class ProcessRecordTest : public ::testing::Test {
 protected:
  /// Set-up, then two steps in which `cpu` reaches 200 and 300 bytes.
  void SetUp() override {
    append(record::ContextEntry{.setup = true});
    append(record::SampleEntry{});
    append(record::ContextEntry{.stretch = 1});
    for (std::int64_t step = 1; step <= 2; ++step) {
      append(record::ReadingEntry{.slot = record::kCpu, .peak = 100 + (100 * step), .end = 50});
      append(record::SampleEntry{.at_step_end = true, .steps = step});
    }
    header.stretch = 1;
    header.steps = 2;
    header.pools[record::kCpu] = {.live = {.bytes = 70, .blocks = 1}, .peak = 900};
    header.active_bits = 1U << record::kCpu;
  }

  template <typename Entry>
  void append(const Entry& entry) {
    std::array<std::uint8_t, record::Packing::kMostBytes<Entry>> packed{};
    log.insert(log.end(), packed.begin(), packed.begin() + packing.pack(entry, std::span(packed)));
  }

  ProcessRecord read() { return {header, log}; }

  record::Packing packing;
  std::vector<std::uint8_t> log;
  record::Header header;
};

TEST_F(ProcessRecordTest, AKilledProcessEndsWithItsLiveCounters) {
  const Trace trace = read().to_trace(/*completed=*/false);
  const std::vector<Reading>& cpu = trace.pools.at("cpu");
  ASSERT_EQ(cpu.size(), 4);
  EXPECT_EQ(cpu[0].peak, 0);
  EXPECT_EQ(cpu[2].peak, 300);
  EXPECT_EQ(cpu[3].peak, 900);
  EXPECT_EQ(cpu[3].end, 70);
  EXPECT_EQ(trace.intervals[3].phase, "train");
}

TEST_F(ProcessRecordTest, ALogTornAtAnyByteKeepsEveryStepAndThePeak) {
  while (!log.empty()) {
    log.pop_back();
    const ProcessRecord record = read();
    ASSERT_FALSE(record.is_damaged());
    const Trace trace = record.to_trace(/*completed=*/false);
    std::int64_t steps = 0;
    for (const Interval& interval : trace.intervals) steps += interval.steps;
    ASSERT_EQ(steps, 2);
    ASSERT_EQ(trace.pools.at("cpu").back().peak, 900);
  }
}

TEST_F(ProcessRecordTest, AnythingElseInTheLogIsDamage) {
  const std::vector<std::uint8_t> whole = log;
  log.push_back(0x7f);
  EXPECT_TRUE(read().is_damaged());
  log = whole;
  append(record::ReadingEntry{.slot = record::kSlotCount});
  EXPECT_TRUE(read().is_damaged());
  log = whole;
  append(record::ContextEntry{.epoch = 1'000'000'000, .stretch = 2});
  EXPECT_TRUE(read().is_damaged());
}

}  // namespace
}  // namespace peakgate
