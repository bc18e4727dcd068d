// A user's GoogleTest program. test_gtest.py expects each test of `Passes` to pass, and checks the
// message of each of the others.
#include <c10/core/Allocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstdlib>
#include <thread>
#include <vector>

#include "peakgate/gtest.h"

namespace {

using namespace peakgate::literals;  // NOLINT(google-build-using-namespace)

void* volatile sink = nullptr;

void keep_tensor(std::size_t bytes) {
  sink = c10::alloc_cpu(bytes);  // keeps a tensor
}

void flash_tensor(std::size_t bytes) {
  void* block = c10::alloc_cpu(bytes);  // flashes a tensor
  c10::free_cpu(block);
}

/// Keeps the latest tensor only.
struct Latest {
  void* block = nullptr;

  void replace(std::size_t bytes) {
    c10::free_cpu(block);
    block = c10::alloc_cpu(bytes);
  }
};

TEST(Passes, PeakIsExactAndAboveTheStart) {
  keep_tensor(8_MiB);
  EXPECT_PEAK_AT_MOST("cpu", 1_MiB, flash_tensor(1_MiB));
  ASSERT_PEAK_AT_MOST("heap", 1000, std::vector<char>(1000));
}

TEST(Passes, NestedOnesAllocateNothing) {
  int runs = 0;
  EXPECT_PEAK_AT_MOST("heap", 0, {
    ASSERT_RETAINS_NOTHING("cpu", EXPECT_NO_GROWTH("cpu", 10, ++runs, flash_tensor(64)));
  });
  EXPECT_EQ(runs, 10);
}

TEST(Passes, LazyStateAndVaryingResultsAreNotGrowth) {
  int run = 0;
  Latest latest;
  EXPECT_NO_GROWTH("cpu", 10, {
    if (++run <= 3) keep_tensor(1_MiB);
    latest.replace(run == 10 ? 9000 : 1000 + (run % 3));
  });
}

TEST(Passes, AnOlderTableThatIsRebuiltOnceIsNotGrowth) {
  int run = 0;
  Latest table;
  table.replace(1_MiB);
  EXPECT_NO_GROWTH("cpu", 10, if (++run == 8) table.replace(1_MiB));
}

TEST(Passes, AnExceptionLeavesNoWatchBehind) {
  const auto interrupted = [] { EXPECT_RETAINS_NOTHING("cpu", throw 1); };
  EXPECT_THROW(interrupted(), int);
  EXPECT_RETAINS_NOTHING("cpu", flash_tensor(4));
}

TEST(Passes, ThreadsThatFreeWhatTheyTake) {
  const auto churn = [] {
    for (int i = 1; i <= 2000; ++i) flash_tensor(i);
  };
  EXPECT_RETAINS_NOTHING("cpu", {
    const std::jthread other(churn);
    churn();
  });
}

TEST(Fails, PeakByOneByte) {
  EXPECT_PEAK_AT_MOST("cpu", 1_MiB + 99, {
    keep_tensor(100);
    flash_tensor(1_MiB);
    keep_tensor(5000);
  }) << "the user's words";
}

TEST(Fails, PeakInAnotherThread) {
  EXPECT_PEAK_AT_MOST("cpu", 1_KiB, std::jthread(flash_tensor, 2_KiB));
}

TEST(Fails, RetentionBehindAnOlderRelease) {
  void* older = c10::alloc_cpu(1_MiB);
  EXPECT_RETAINS_NOTHING("cpu", c10::free_cpu(older); keep_tensor(4));
}

TEST(Fails, GrowthBehindOlderReleases) {
  std::vector<void*> inputs(20);
  for (void*& input : inputs) input = c10::alloc_cpu(1_KiB);
  EXPECT_NO_GROWTH("cpu", 20, c10::free_cpu(inputs.back()); inputs.pop_back(); keep_tensor(4));
}

TEST(Fails, GrowthOfAContainerThatDoubles) {
  std::vector<std::array<double, 32>> losses;
  EXPECT_NO_GROWTH("heap", 14, losses.emplace_back());  // doubles
}

TEST(Fails, GrowthOverTheGatesAllowance) {
  EXPECT_NO_GROWTH("heap", 20, sink = std::malloc(240));
  EXPECT_NO_GROWTH("heap", 20, sink = std::malloc(241));  // a byte more
}

TEST(Fails, AssertEndsTheTest) {
  ASSERT_RETAINS_NOTHING("heap", sink = std::malloc(24));  // keeps heap
  std::abort();
}

TEST(Fails, OuterOneSeesTheInnerBlock) {
  EXPECT_RETAINS_NOTHING("cpu", EXPECT_PEAK_AT_MOST("cpu", 8, keep_tensor(8)));
}

TEST(Fails, OnlyOnTheDeviceThatKeeps) {
  char block = 0;
  const auto report = [&](std::int64_t bytes) {
    c10::reportMemoryUsageToProfiler(&block, bytes, 0, 0, {c10::kCUDA, 0});  // reports
  };
  EXPECT_RETAINS_NOTHING("cuda:0", report(512); report(-512); keep_tensor(8));
  EXPECT_RETAINS_NOTHING("cuda:0", report(1024));
}

TEST(Fails, MisspeltPool) { EXPECT_RETAINS_NOTHING("cuda", {}); }
TEST(Fails, PoolThatIsRead) { EXPECT_PEAK_AT_MOST("rss", 1_GiB, {}); }
TEST(Fails, UnusedDevice) { EXPECT_RETAINS_NOTHING("cuda:1", {}); }
TEST(Fails, OneRepetition) { EXPECT_NO_GROWTH("cpu", 1, {}); }
TEST(Fails, LeftByReturn) { EXPECT_RETAINS_NOTHING("cpu", return); }

/// The same steps with and without assertions, for comparing the figures of `peakgate run`.
TEST(Steps, Train) {
  for (int step = 0; step < 5; ++step) {
    const peakgate::Step mark;
    flash_tensor(4_MiB);
    if (std::getenv("WITHOUT_ASSERTIONS") != nullptr) {
      keep_tensor(100);
    } else {
      EXPECT_PEAK_AT_MOST("cpu", 100, EXPECT_RETAINS_NOTHING("heap", keep_tensor(100)));
    }
  }
}

}  // namespace
