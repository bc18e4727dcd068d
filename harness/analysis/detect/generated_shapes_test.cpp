// Shapes in seeded, generated histories: a healthy loop with random habits, and one fault in it.
#include <gtest/gtest.h>

#include <random>

#include "analysis/process_report.h"
#include "analysis/test_traces.h"

namespace peakgate::test {
namespace {

constexpr int kSeeds = 150;

Loop::Hook both(const Loop::Hook& first, const Loop::Hook& second) {
  return [=](Memory& memory, int call) {
    if (first) first(memory, call);
    second(memory, call);
  };
}

class Generator {
 public:
  explicit Generator(int seed) : seed_(seed), random_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }
  Bytes size() { return Bytes{4} * between(1, 1 << between(0, 18)); }

  /// Each habit comes in half of the loops.
  Loop healthy_loop() {
    Loop loop{.pool = between(0, 1) == 0 ? "cpu" : "cuda:0",
              .epochs = between(3, 6),
              .steps = between(12, 40),
              .validation_steps = between(0, 1) * between(3, 12)};
    const auto maybe = [&](const Loop::Hook& habit) {
      if (between(0, 1) == 0) loop.train_step = both(loop.train_step, habit);
    };
    maybe([count = between(1, 9)](Memory& memory, int call) {
      if (call == 0) memory.keep("optimizer state", kMiB, count);
    });
    maybe([seed = seed_](Memory& memory, int call) {
      const std::uint64_t length =
          seed % 2 == 0 ? std::uint64_t{48271} * call : std::mt19937((seed * 1000) + call)();
      memory.replace("batch", 64 * static_cast<Bytes>(1 + (length % 999)));
    });
    maybe([length = between(2, 4)](Memory& memory, int call) {
      memory.replace("window " + std::to_string(call % length), 512);
    });
    maybe([seed = seed_](Memory& memory, int call) {
      memory.flash((4 * kMiB) + (Bytes{seed + call} * 7919 % kMiB));
    });
    return loop;
  }

 private:
  int seed_;
  std::mt19937 random_;
};

std::vector<Finding> findings_of(const Loop& loop, Shape shape) {
  std::vector<Finding> findings = find_shapes(loop.trace()).findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.shape != shape; });
  return findings;
}

template <typename Check>
void for_each_loop(Check check) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Generator generator(seed);
    check(generator.healthy_loop(), generator);
  }
}

TEST(GeneratedShapes, AHealthyLoopHasNoGrowthAndNoSpike) {
  for_each_loop([](const Loop& loop, Generator& /*generator*/) {
    EXPECT_EQ(find_shapes(loop.trace()).growth.size(), 0);
    EXPECT_EQ(findings_of(loop, Shape::kSpike).size(), 0);
  });
}

TEST(GeneratedShapes, KeptBlocksAreALeakOrIfReleasedEachEpochAnAccumulation) {
  for_each_loop([](Loop loop, Generator& generator) {
    loop.train_step = both(loop.train_step, keeps(generator.size()));
    for (const Shape shape : {Shape::kLeak, Shape::kAccumulation}) {
      if (shape == Shape::kAccumulation) loop.epoch_end = releases();
      const std::vector<Finding> growth = find_shapes(loop.trace()).growth;
      ASSERT_EQ(growth.size(), 1);
      EXPECT_EQ(growth[0].shape, shape);
      EXPECT_EQ(growth[0].phase, "train");
      EXPECT_EQ(growth[0].blocks_per_step, 1);
    }
  });
}

TEST(GeneratedShapes, WhatAnEpochsEndLeavesForTheNextIsACarryOver) {
  for_each_loop([](Loop loop, Generator& generator) {
    const Bytes bytes = generator.size();
    loop.epoch_end = both(releases(), keeps(bytes));
    const std::vector<Finding> findings = findings_of(loop, Shape::kCarryOver);
    const auto own = std::ranges::find(findings, "epoch_end", &Finding::phase);
    ASSERT_NE(own, findings.end());
    EXPECT_EQ(own->bytes, bytes);
    EXPECT_EQ(find_shapes(loop.trace()).growth.size(), 0);
  });
}

TEST(GeneratedShapes, APeakFarAboveTheStepsIsASpikeInItsPhase) {
  for_each_loop([](Loop loop, Generator& generator) {
    const Bytes bytes = generator.between(20, 900) * kMiB;
    loop.epoch_end = flashes(bytes);
    const std::vector<Finding> spikes = findings_of(loop, Shape::kSpike);
    ASSERT_EQ(spikes.size(), 1);
    EXPECT_EQ(spikes[0].phase, "epoch_end");
    EXPECT_GE(spikes[0].bytes, bytes - (6 * kMiB));  // Less what a step takes.
    EXPECT_LE(spikes[0].bytes, bytes);
  });
}

TEST(GeneratedShapes, ACacheThatFillsInTheFirstEpochIsAPlateau) {
  for_each_loop([](Loop loop, Generator& generator) {
    const Bytes bytes = (64 << 10) + generator.size();  // Or the batches could hide it.
    const int entries = generator.between(6, loop.steps);
    loop.train_step = both(loop.train_step, [=](Memory& memory, int call) {
      if (call < entries) memory.keep("cache", bytes);
    });
    ASSERT_EQ(findings_of(loop, Shape::kPlateau).size(), 1);
    EXPECT_GE(findings_of(loop, Shape::kPlateau)[0].blocks, entries - 1);
    EXPECT_EQ(find_shapes(loop.trace()).growth.size(), 0);
  });
}

}  // namespace
}  // namespace peakgate::test
